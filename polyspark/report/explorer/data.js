// The run's data, as payload.py packs it, and the addresses of its views.

/** Reads one of the page's parts, which is gzipped JSON in base 64. */
async function unpack(name) {
  const packed = atob(byId(`part-${name}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const run = await unpack("index");
const verbNumbers = new Map(run.lemmas.map((lemma, number) => [lemma, number]));
const models = new Map();
/** Functions that get the address's fields and the model, once a view is in the page. */
const afterShowing = [];

/** Promises a model's senses and classes, which are unpacked only once. */
function loadModel(number) {
  if (!models.has(number)) models.set(number, unpack(`model-${number}`).then((model) => prepare(model, number)));
  return models.get(number);
}

/** Adds each sense's verb, and each class with its verbs: first those that are common and mostly in it. */
function prepare(model, number) {
  const verbs = model.senses.flatMap((senses, verb) => Array(senses).fill(verb));
  // Ids outlast the classes that have gone, so there may be gaps between them.
  const groups = unique(model.classes).sort((a, b) => a - b).map((id) => ({ id, senses: [], members: [] }));
  const groupsById = new Map(groups.map((group) => [group.id, group]));
  verbs.forEach((verb, sense) => {
    const group = groupsById.get(model.classes[sense]);
    group.senses.push(sense);
    if (group.members.at(-1)?.verb !== verb) group.members.push({ verb, sense, share: 0 });
    group.members.at(-1).share += model.permilles[sense] / 1000;
  });
  const weights = run.counts.map((count) => Math.log(1 + count));
  for (const group of groups) {
    group.members.sort((a, b) => b.share * weights[b.verb] - a.share * weights[a.verb]);
    group.name = model.classLabels[group.id] ?? group.members.slice(0, 3).map(({ verb }) => run.lemmas[verb]).join(", ");
    group.colour = colour(group.id - 1);
  }
  return { ...model, number, name: run.models[number], verbs, groups, groupsById };
}

async function loadProfile(verb, model) {
  const part = await unpack(`verbs-${Math.floor(verb / run.verbsPerPart)}`);
  const profile = part[verb % run.verbsPerPart][model.number], first = model.verbs.indexOf(verb);
  // An edit of classes changes only the model's part.
  profile?.senses.forEach((sense, n) => (sense.class_id = model.classes[first + n]));
  return profile;
}

/** The fields of the present address, which name the view. */
const place = () => new URLSearchParams(location.hash.slice(1));

/** The address of a view, in the model that is being looked at. */
function address(fields) {
  const model = place().get("model");
  return `#${new URLSearchParams({ ...(model && { model }), ...fields })}`.replace(/=(?=&|$)/g, "");
}

const senseName = (model, sense) => `${run.lemmas[model.verbs[sense]]}#${model.numbers[sense]}`;

function senseAddress(senseId) {
  const cut = senseId.lastIndexOf("#");
  return address({ verb: senseId.slice(0, cut), sense: senseId.slice(cut + 1) });
}

const classLink = (group) =>
  html("a", { class: "class", href: address({ classes: group.id }) },
    dot(group.colour), `${group.id} · ${group.name}`);
