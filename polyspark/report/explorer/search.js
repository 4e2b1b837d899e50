// The list of verbs, and finding one.

const ROWS_AT_ONCE = 240, MOST_NEAR = 12;
/** A text without its case and accents, as the search compares it. */
const folded = (text) => text.trim().toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").replaceAll("ß", "ss");
const foldedLemmas = run.lemmas.map(folded);
/** The pairs of neighbouring letters in a word, with marks for its start and its end. */
const letterPairs = (word) => new Set([...`${word}$`].map((letter, n, all) => (all[n - 1] ?? "^") + letter));

/** The verbs that hold the query: itself, then those that begin with it. Failing that, near spellings. */
function findVerbs(query, verbs) {
  const wanted = folded(query), typed = query.trim().toLowerCase().normalize("NFC");
  const rank = (verb) =>
    (run.lemmas[verb] !== typed) + (foldedLemmas[verb] !== wanted) + !foldedLemmas[verb].startsWith(wanted);
  const holding = verbs.filter((verb) => foldedLemmas[verb].includes(wanted));
  if (holding.length || !wanted) return { verbs: holding.sort((a, b) => rank(a) - rank(b)), near: false };
  const pairs = letterPairs(wanted);
  const likeness = foldedLemmas.map(letterPairs).map(
    (own) => (2 * [...own].filter((pair) => pairs.has(pair)).length) / (own.size + pairs.size));
  const near = verbs.filter((verb) => likeness[verb] >= 0.45).sort((a, b) => likeness[b] - likeness[a]);
  return { verbs: near.slice(0, MOST_NEAR), near: true };
}

const ORDERS = {
  uses: ["the commonest first", (_, verb) => -run.counts[verb]],
  alphabet: ["in the order of the alphabet", null],
  senses: ["most senses first", (model, verb) => -model.senses[verb]],
  flagged: ["most senses of one form first", (model, verb) => -model.flagged[verb]],
};

function verbsInOrder(model, order) {
  const key = ORDERS[order][1], { compare } = new Intl.Collator();
  return [...run.lemmas.keys()].sort((a, b) =>
    key ? key(model, a) - key(model, b) : compare(run.lemmas[a], run.lemmas[b]));
}

function verbsView(model, query, asked) {
  const order = Object.hasOwn(ORDERS, asked) ? asked : "uses";
  const { verbs, near } = findVerbs(query, verbsInOrder(model, order));
  const orders = chooser("Order", Object.entries(ORDERS).map(([name, [label]]) => [name, label]), () => {
    location.hash = address({ verbs: query, order: orders.value });
  });
  orders.value = order;
  const row = (verb) =>
    html("a", { href: address({ verb: run.lemmas[verb] }) },
      html("b", {}, run.lemmas[verb]),
      model.flagged[verb] > 0 &&
        html("span", { class: "flagged", title: "senses that are mostly one form" }, `⚑${model.flagged[verb]}`),
      html("small", {}, `${counted(model.senses[verb], "sense")}, ${counted(run.counts[verb], "use")}`));
  const title = near
    ? [`No ${run.word} “${query}” `, verbs.length > 0 && html("small", {}, "near spellings:")]
    : counted(verbs.length, run.word);
  return [
    html("div", { class: "controls spread" }, html("h1", {}, title), !near && orders),
    portions(verbs, ROWS_AT_ONCE, row, { class: "index" }),
  ];
}
