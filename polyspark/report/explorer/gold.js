// How a model's classes match the gold classes.

const MOST_CELLS = 4000;

/** A gold class that has only a number is also named by its commonest verbs. */
function goldClass([label, lemmas]) {
  const count = (lemma) => run.counts[verbNumbers.get(lemma)] ?? 0;
  const commonest = [...lemmas].sort((a, b) => count(b) - count(a)).slice(0, 2);
  return { lemmas, label: /\p{L}{3}/u.test(label) ? label : `${label} (${commonest.join(", ")})` };
}

/** For each class: how many of its verbs the gold set has, the verbs shared with each gold class, and the best. */
function matchGold(model, gold) {
  const classesOf = new Map(), classes = run.golds[gold].map(goldClass);
  classes.forEach(({ lemmas }, n) => {
    for (const lemma of lemmas) classesOf.set(lemma, [...(classesOf.get(lemma) ?? []), n]);
  });
  const matches = model.groups.map((group) => {
    const known = group.members.map(({ verb }) => run.lemmas[verb]).filter((lemma) => classesOf.has(lemma));
    const shared = classes.map(() => []);
    for (const lemma of known) for (const n of classesOf.get(lemma)) shared[n].push(lemma);
    const sizes = shared.map((lemmas) => lemmas.length), best = sizes.indexOf(largest(sizes));
    return { group, known: known.length, shared, best, hits: new Set(shared[best]), gold: classes[best] };
  });
  return { name: gold, classes, matches };
}

/** Rows are in the order of their best gold class, so that a good match is a diagonal. */
function goldTable({ name, classes, matches }) {
  const rows = matches.filter((match) => match.known).sort((a, b) => a.best - b.best || b.hits.size - a.hits.size);
  const shown = rows.slice(0, Math.ceil(MOST_CELLS / classes.length));
  const cell = (lemmas, n) =>
    html("td", { title: lemmas.join(", "), style: { "--part": lemmas.length / classes[n].lemmas.length } },
      lemmas.length || "");
  const heading = ({ label, lemmas }) => html("th", { title: lemmas.join(", ") }, html("span", {}, label));
  const aside = `the ${run.word}s that a class shares with each gold class; bluer is more of the gold class`;
  return card(`Match to ${name}`,
    aside + (shown.length < rows.length ? `; the first ${shown.length} of ${rows.length} rows` : ""),
    html("div", { class: "wide" },
      html("table", { class: "match" },
        html("tr", {}, html("th"), classes.map(heading)),
        shown.map((match) => html("tr", {}, html("th", {}, classLink(match.group)), match.shared.map(cell))))));
}
