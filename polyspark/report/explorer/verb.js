// One verb's profile, as profile.py makes it.

const MOST_SHADES = 6, OTHERS = "#8886";
const corpusText = { lang: byId("view").dataset.language };

/** Draws tallies as bars in which a value has the same colour throughout the verb. */
function splitter(ofVerb, firstColour) {
  const order = Object.keys(ofVerb).sort((a, b) => ofVerb[b] - ofVerb[a]);
  const shade = (value) => (order.indexOf(value) < MOST_SHADES ? colour(firstColour + order.indexOf(value)) : OTHERS);
  return (heading, tally) => {
    const total = sum(Object.values(tally)), values = order.filter((value) => Object.hasOwn(tally, value));
    const commonest = [...values].sort((a, b) => tally[b] - tally[a]).slice(0, MOST_SHADES);
    return total > 0 && html("div", { class: "split" },
      html("h4", {}, heading),
      html("div", { class: "bar" }, values.map((value) =>
        html("i", { title: `${value}: ${tally[value]}`, style: { flex: tally[value], background: shade(value) } }))),
      html("p", { class: "legend" }, commonest.map((value) =>
        html("span", {}, dot(shade(value)), value, " ", html("small", {}, percent(tally[value] / total))))));
  };
}

/** The verbs stand under one another; a click shows a line that was cut off. */
function concordanceLine({ left, word, right, corpus, document: source }) {
  const side = (pieces) => pieces.map((piece, n) => (n % 2 ? html("mark", {}, piece) : piece));
  const apart = left.length + right.length > 2;
  const unfold = (event) => getSelection().isCollapsed && event.currentTarget.classList.toggle("open");
  return html("li", { class: apart && "apart", onclick: unfold },
    html("span", { class: "left" }, html("span", {}, side(left))),
    html("span", { class: "right" }, html("mark", {}, word), side(right)),
    html("cite", { title: `${corpus}, ${source}` }, `${corpus}, ${source}`));
}

function senseCard(model, profile, sense, splits) {
  const form = sense.mostly_form, shareOf = (whole) => percent(whole.forms[form] / whole.contexts);
  const nearest = Object.entries(sense.nearest).map(([name, cosine]) =>
    html("a", { href: senseAddress(name) }, name, " ", html("small", {}, decimal(cosine, 3))));
  return html("section", { class: "card sense", "data-sense": sense.sense_id },
    html("div", { class: "controls spread" },
      html("h2", {}, sense.sense_id, " ",
        sense.label && html("span", { class: "label", ...corpusText }, sense.label, " "),
        html("span", { class: "share" }, percent(sense.share)), " ",
        html("small", {}, counted(sense.contexts, "context"))),
      classLink(model.groupsById.get(sense.class_id))),
    sense.substitutes.length > 0 && html("p", { class: "substitutes", ...corpusText },
      html("b", {}, "≈ "), sense.substitutes.join(", ")),
    form && html("p", { class: "note flag" },
      `⚑ Mostly one form: ${shareOf(sense)} “${form}”, against ${shareOf(profile)} in all senses. `,
      "The form, more than a meaning, may be what sets it apart."),
    html("ul", { class: "lines", ...corpusText }, sense.lines.map(concordanceLine)),
    html("div", { class: "details" },
      nearest.length > 0 && html("div", { class: "nearest" },
        html("h4", {}, model.exact ? "Nearest senses" : "Nearest senses (approximate)"),
        html("div", { class: "words" }, nearest)),
      splits(sense)));
}

async function verbView(model, lemma) {
  if (!verbNumbers.has(lemma)) return verbsView(model, lemma);
  const profile = await loadProfile(verbNumbers.get(lemma), model);
  if (!profile) return [html("h1", {}, lemma), html("p", { class: "note" }, `${model.name} has no vector for it.`)];
  const byForm = splitter(profile.forms, 0), byCorpus = splitter(profile.corpora, MOST_SHADES);
  const splits = ({ forms, corpora }) => [byForm("Forms", forms), byCorpus("Corpora", corpora)];
  const golds = Object.entries(profile.gold_classes).map(([gold, labels]) => `; in ${gold}: ${labels.join(", ")}`);
  const segment = (sense) =>
    html("a", {
      href: senseAddress(sense.sense_id),
      title: `${sense.sense_id}: ${percent(sense.share)}, class ${sense.class_id}`,
      style: { flex: 1000 * sense.share, background: model.groupsById.get(sense.class_id).colour },
    }, sense.share >= 0.06 && sense.sense_id.slice(lemma.length));
  return [
    html("h1", {}, lemma, " ", html("small", {},
      `${counted(profile.senses.length, "sense")} in ${model.name}; `,
      `${whole(profile.contexts)} of ${counted(profile.count, "use")} sampled`, golds)),
    html("div", { class: "details summary" },
      html("div", {},
        html("h4", {}, "Senses, coloured by class"),
        html("div", { class: "bar shares" }, profile.senses.map(segment))),
      splits(profile)),
    profile.senses.map((sense) => senseCard(model, profile, sense, splits)),
  ];
}
