// The classes: all of them beside the map, or one with all its verbs.

const CLASSES_AT_ONCE = 30, VERBS_IN_BRIEF = 24, VERBS_AT_ONCE = 400;
let chosenGold = Object.keys(run.golds)[0];

/** Links to a class's verbs, marking those that are also in its best gold class. */
function memberLinks(model, group, match, most) {
  const link = ({ verb, sense, share }) =>
    html("a", {
      href: senseAddress(senseName(model, sense)),
      class: match?.hits.has(run.lemmas[verb]) && "hit",
      title: `${percent(Math.min(share, 1))} of its uses`,
    }, run.lemmas[verb]);
  return portions(group.members, most, link, { class: "words" });
}

/** Says how large a class is, and how much of its best gold class it holds. */
const sizeLine = (group, match) => [
  `${counted(group.members.length, run.word)}, ${counted(group.senses.length, "sense")}`,
  match?.known > 0 &&
    `; in bold, ${match.hits.size} of the ${match.gold.lemmas.length} in gold class ${match.gold.label}`,
];

function classCard(model, group, match) {
  return card(classLink(group), sizeLine(group, match),
    memberLinks(model, group, match, VERBS_IN_BRIEF));
}

/** The cards of a chosen class: its verbs, and those of its best gold class that it lacks. */
function oneClass(model, group, gold) {
  const match = gold?.matches.find((each) => each.group === group);
  const missed = match?.known ? match.gold.lemmas.filter((lemma) => !match.hits.has(lemma)) : [];
  const link = (lemma) => html(verbNumbers.has(lemma) ? "a" : "span", { href: address({ verb: lemma }) }, lemma);
  return [
    card(`Its ${run.word}s`, sizeLine(group, match),
      memberLinks(model, group, match, VERBS_AT_ONCE)),
    missed.length > 0 &&
      card(`In gold class ${match.gold.label}, but not here`, "",
        portions(missed, VERBS_AT_ONCE, link, { class: "words" })),
  ];
}

function classesView(model, id, refresh) {
  const group = model.groupsById.get(id), gold = chosenGold && matchGold(model, chosenGold);
  const golds = chooser("Gold set", Object.keys(run.golds).map((name) => [name, name]), () => {
    chosenGold = golds.value;
    refresh();
  });
  golds.value = chosenGold;
  const title = group
    ? html("h1", {}, dot(group.colour), `Class ${group.id} `, html("small", {}, group.name))
    : html("h1", {}, counted(model.groups.length, "class", "classes"), " ", html("small", {}, model.name));
  const map = [
    senseMap(model, group),
    html("p", { class: "aside" },
      "Each point is a sense, drawn close to its nearest senses; long distances mean little. Click one to read it."),
  ];
  if (group) return [title, golds, map, oneClass(model, group, gold)];
  const cards = portions(model.groups, CLASSES_AT_ONCE,
    (each) => classCard(model, each, gold?.matches[model.groups.indexOf(each)]), { class: "pair" });
  return [
    title, golds, map,
    gold && goldTable(gold),
    html("p", { class: "aside" }, `Common ${run.word}s that are mostly in a class come first, and name it.`),
    cards,
  ];
}
