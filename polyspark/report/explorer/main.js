// Shows the view that the address names, so that every view can be linked to and Back works.

const pageTitle = document.title;
let latestVisit = 0;

/** Builds the view that the address's fields name, or gives null for the overview. */
async function contentFor(fields, model) {
  if (fields.has("verb")) return verbView(model, fields.get("verb"));
  if (fields.has("verbs")) return verbsView(model, fields.get("verbs"), fields.get("order"));
  if (fields.has("classes")) return classesView(model, Number(fields.get("classes")), visit);
  return null;
}

/** Shows the view at the present address, and scrolls to the sense that it names. */
async function visit() {
  const fields = place(), number = ++latestVisit;
  const model = await loadModel(Math.max(0, run.models.indexOf(fields.get("model"))));
  const content = await contentFor(fields, model);
  if (number !== latestVisit) return; // overtaken while it was unpacking
  byId("view").replaceChildren();
  if (content) fill(byId("view"), {}, content);
  else showTiles(model);
  byId("view").hidden = !content;
  byId("overview").hidden = Boolean(content);

  const view = fields.has("classes") ? "classes" : content ? "verbs" : "overview";
  for (const link of document.querySelectorAll("nav a")) {
    link.href = address({ [link.dataset.view]: "" });
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  byId("model").selectedIndex = model.number;
  const query = fields.get("verbs") ?? "";
  if (byId("search").value !== query) byId("search").value = query; // setting it would break off a half-typed accent
  document.title = fields.has("verb") ? `${fields.get("verb")} · ${pageTitle}` : pageTitle;

  const wanted = `${fields.get("verb")}#${fields.get("sense")}`;
  const sense = [...document.querySelectorAll(".sense")].find((each) => each.dataset.sense === wanted);
  sense?.classList.add("wanted");
  if (sense && sense !== document.querySelector(".sense")) sense.scrollIntoView();
  else scrollTo(0, 0);
  for (const step of afterShowing) await step(fields, model);
  if (number === latestVisit) document.body.dataset.shown = location.hash;
}

byId("search").addEventListener("input", ({ target }) => {
  const fields = place(), order = fields.get("order");
  // One entry in the history for a search, and not one for each letter.
  const step = fields.has("verbs") ? "replaceState" : "pushState";
  history[step](null, "", address({ verbs: target.value, ...(order && { order }) }));
  visit();
});
byId("search").addEventListener("keydown", ({ key }) => key === "Enter" && document.querySelector(".index a")?.click());
byId("model").addEventListener("change", ({ target }) => {
  // Another model's senses and classes have other numbers.
  const fields = place();
  fields.delete("sense");
  if (fields.has("classes")) fields.set("classes", "");
  location.hash = address({ ...Object.fromEntries(fields), model: target.value });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  byId("search").focus();
});
addEventListener("hashchange", visit);
drawOverview();
await visit();
