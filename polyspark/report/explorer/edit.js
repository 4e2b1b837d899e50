// Editing, which only the page of `polyspark serve` has. After each edit the page is loaded again.

const editable = byId("editing").dataset, LINES_AT_ONCE = 8;
const endpoint = (path, fields = {}) =>
  `${path}?${new URLSearchParams({ token: new URLSearchParams(location.search).get("token"), ...fields })}`;

/** Gives the server's answer, or else shows why there is none and gives null. */
async function ask(address, options) {
  let answer;
  try {
    answer = await (await fetch(address, options)).json();
  } catch {
    answer = { error: "polyspark serve no longer answers; start it again, and open the address that it prints" };
  }
  byId("refusal").textContent = answer.error ?? "";
  return answer.error ? null : answer;
}

/** Sends an edit, named as in the Python editor. Nothing can be clicked until it is answered. */
async function send(edit, ...values) {
  const body = JSON.stringify({ edit, arguments: values, version: editable.version });
  document.body.inert = true;
  if (await ask(endpoint("edit"), { method: "POST", headers: { "Content-Type": "application/json" }, body })) {
    sessionStorage.setItem("scrolled", scrollY);
    location.reload();
  } else document.body.inert = false;
}

/** A text field with a button. */
function textForm(name, button, value, onsubmit, attributes = {}) {
  const field = html("input", { "aria-label": button, value, ...attributes });
  const submit = (event) => {
    event.preventDefault();
    onsubmit(field.value);
  };
  return html("form", { class: name, onsubmit: submit }, field, html("button", {}, button));
}

/** A list to choose from, with a button, so that the arrow keys edit nothing. */
function choiceForm(name, button, options, chosen, onsubmit) {
  const list = html("select", { "aria-label": button },
    options.map(([value, text]) => html("option", { value, selected: value === chosen }, text)));
  const submit = (event) => {
    event.preventDefault();
    onsubmit(list.value);
  };
  return options.length > 0 && html("form", { class: name, onsubmit: submit }, list, html("button", {}, button));
}

const senseOptions = (senses) => senses.map(({ sense_id, label }) => [sense_id, `${sense_id} ${label ?? ""}`]);

function movableLine(profile, line, sense, button) {
  const options = [...senseOptions(profile.senses), [`${profile.lemma}#new`, "a new sense"]];
  const item = concordanceLine(line);
  item.dataset.context = line.context_id;
  return html("div", { class: "movable" },
    html("ul", { class: "lines", ...corpusText }, item),
    choiceForm("move", button, options, sense, (target) => send("move", line.context_id, target)));
}

/** Adds the controls to a sense's card, and gives it all its lines. */
function editSense(section, profile, sense, lines) {
  const id = sense.sense_id, others = profile.senses.filter((other) => other !== sense);
  section.firstElementChild.after(html("div", { class: "controls" },
    textForm("rename", "Rename", sense.label, (text) => send("label", id, text)),
    choiceForm("merge", "Merge into", senseOptions(others), null, (target) => send("merge", target, id)),
    html("button", { class: "halve", onclick: () => send("split", id) }, "Split"),
    others.length > 0 && html("button", { class: "drop", onclick: () => send("drop", id) }, "Drop")));
  section.querySelector(".lines").replaceWith(
    portions(lines, LINES_AT_ONCE, (line) => movableLine(profile, line, id, "Move"), { class: "all-lines" }));
}

async function editVerb(model, lemma) {
  const profile = await loadProfile(verbNumbers.get(lemma), model);
  const sections = [...byId("view").querySelectorAll(".sense")];
  const lines = profile && (await ask(endpoint("lines", { lemma })));
  if (!lines || !sections[0]?.isConnected) return;
  if (lines.version !== editable.version) {
    byId("refusal").textContent = "The run has changed since this page was loaded; reload it.";
    return;
  }
  profile.senses.forEach((sense, n) => editSense(sections[n], profile, sense, lines.senses[sense.sense_id]));
  const review = card("Review", lines.review.length
    ? "Each line stands for a group of uses. Give it its sense, or confirm the one that it has, and the group follows."
    : "No line is left to review.",
  lines.review.map((line) => movableLine(profile, line, line.sense_id, "Answer")),
  textForm("number", "Set the number of senses", profile.senses.length,
    (number) => send("senses", lemma, Number(number)), { type: "number", min: 1, required: true }));
  review.id = "review";
  sections[0].before(review);
}

function editClass(model, group) {
  const others = model.groups.filter((other) => other !== group).map(({ id, name }) => [id, `${id} · ${name}`]);
  byId("view").querySelector("h1").after(html("div", { class: "controls" },
    textForm("rename", "Rename", model.classLabels[group.id], (text) => send("label_class", group.id, text)),
    choiceForm("merge", "Merge into", others, null, (target) => send("merge_classes", Number(target), group.id))));
}

/** Adds the controls to the view that has just been shown. */
afterShowing.push(async (fields, model) => {
  const group = model.groupsById.get(Number(fields.get("classes")));
  if (model.name === editable.model && verbNumbers.has(fields.get("verb"))) await editVerb(model, fields.get("verb"));
  else if (model.name === editable.model && group) editClass(model, group);
  const scrolled = sessionStorage.getItem("scrolled");
  sessionStorage.removeItem("scrolled");
  if (scrolled) scrollTo(0, Number(scrolled));
});
byId("undo")?.addEventListener("click", () => send("undo"));
