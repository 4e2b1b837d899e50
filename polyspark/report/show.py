"""A verb's profile in the terminal."""

from itertools import islice

from rich.text import Text

from polyspark.report.plain import plain, standard_output
from polyspark.report.profile import Profile, Sense
from polyspark.report.summary import variant_name
from polyspark.report.uses import Line

_MOST_VALUES = 6
_BAR, _LONGEST_SOURCE = 20, 28
_NARROWEST = 100  # below this, aligned lines would lose too much of their sentences


def print_profile(profile: Profile) -> None:
    console, senses = standard_output(), profile["senses"]
    found = f"{len(senses)} sense{'s' * (len(senses) > 1)} in {variant_name(profile['model'], profile['layer'])}"
    uses = f"{profile['contexts']:,} of {profile['count']:,} uses sampled"
    rows = [Text.assemble(plain(profile["lemma"], "bold"), f": {found}; {uses}"), *_splits(profile)]
    rows += [_headed("gold", f"{', '.join(labels)} ({gold})") for gold, labels in profile["gold_classes"].items()]
    for sense in senses:
        rows += [Text(), _heading(sense)]
        rows += [_headed("like", ", ".join(sense["substitutes"]), "green")] if sense["substitutes"] else []
        rows += _splits(sense)
        if form := sense["mostly_form"]:
            share, usual = (each["forms"][form] / each["contexts"] for each in (sense, profile))
            warning = f"mostly one form: {share:.0%} “{form}”, against {usual:.0%} in all senses"
            rows.append(_headed("note", warning, "yellow"))
        if sense["nearest"]:
            rows.append(_headed("nearest", ", ".join(f"{name} {cos:.3f}" for name, cos in sense["nearest"].items())))
        rows += [_concordance(line, console.width, styled=console.color_system is not None) for line in sense["lines"]]
    console.print(Text("\n").join(rows), soft_wrap=True)


def _heading(sense: Sense) -> Text:
    facts = f" {sense['share']:.0%}, {sense['contexts']:,} context{'s' * (sense['contexts'] != 1)}"
    facts += f", class {sense['class_id']}" if sense["class_id"] else ""
    bar = "=" * max(1, round(_BAR * sense["share"]))
    return Text.assemble(plain(sense["sense_id"], "bold"), " ", (bar, "cyan"), facts)


def _splits(whole: Profile | Sense) -> list[Text]:
    rows = []
    for heading, tally in [("forms", whole["forms"]), ("corpora", whole["corpora"])]:
        shown = [f"{value} {count / whole['contexts']:.0%}" for value, count in islice(tally.items(), _MOST_VALUES)]
        if shown:
            rows.append(_headed(heading, ", ".join(shown) + ", …" * (len(shown) < len(tally))))
    return rows


def _headed(heading: str, text: str, style: str = "") -> Text:
    return Text.assemble((f"  {heading:<9}", "dim"), plain(text, style))


def _concordance(line: Line, width: int, *, styled: bool) -> Text:
    """The verbs stand under one another. Without colours, brackets mark them."""

    def marked(word: str) -> Text:
        return plain(word, "bold magenta") if styled else plain(f"[{word}]")

    def side(pieces: list[str]) -> Text:
        return Text.assemble(*(marked(piece) if n % 2 else plain(piece) for n, piece in enumerate(pieces)))

    left, right = side(line["left"]), Text.assemble(marked(line["word"]), side(line["right"]))
    source = plain(f"{line['corpus']}, {line['document']}", "dim")
    if width >= _NARROWEST:
        source.truncate(_LONGEST_SOURCE, overflow="ellipsis")
        room = (width - _LONGEST_SOURCE - 4) // 2
        if len(left) > room - 4 and len(line["left"]) == 1:  # a side that holds the particle is never cut
            left = Text.assemble("…", left[5 - room :])
        left.align("right", max(room - 4, left.cell_len))
        right.truncate(max(room + 4, right.cell_len * (len(line["right"]) > 1)), overflow="ellipsis", pad=True)
    return Text.assemble("  ", left, right, "  ", source)
