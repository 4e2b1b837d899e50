"""Reads sentences in which a verb is labelled as literal or not.

From a plain table, such as TroFi; from COLF-VID; or from Köper and Schulte im Walde's particle verbs.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from polyspark.config.settings import GoldTable
from polyspark.corpus.listing import is_clutter
from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.columns import find_columns
from polyspark.io.files import list_folder, read_lines
from polyspark.io.tables import read_cells
from polyspark.languages.german.affixes import whole_lemma
from polyspark.languages.lemmas import corpus_lemma, normal_form
from polyspark.languages.phrasal import as_target

_ROLES = {
    "verb": "verb|lemma|target",
    "sentence": "sentence|text|context",
    "index": "(verb|target|token|word|v|w)?(idx|index|position)",
    "label": "label|class|nonliteral|metaphor(ical)?|figurative",
}
_IS_NONLITERAL = {
    **dict.fromkeys(["0", "literal", "lit", "false"], False),
    **dict.fromkeys(["1", "nonliteral", "non-literal", "fig", "figurative", "metaphorical", "true"], True),
}
_KOEPER_HEADING = re.compile(r"\s*(NON-)?LITERAL\s+[\d.,]+\s*$", re.IGNORECASE)
_COLF_HEADING = re.compile("# vid_types =")
_LINES_TO_TELL_FORMAT = 50
FOLDS = 10  # of the cross-validation, each of which needs a use of either kind


class LabelledUse(NamedTuple):
    """A sentence in which one use of a verb is labelled as literal or not."""

    verb: str
    forms: tuple[str, ...]
    lemmas: tuple[str, ...]  # the forms in lower case, where the file has no lemmas
    position: int  # of the verb among the forms
    nonliteral: bool


@dataclass(frozen=True)
class LabelledUses:
    """A gold set of literal and non-literal uses."""

    name: str
    uses: tuple[LabelledUse, ...]
    undecided: int  # labelled as both or neither, and left out

    @property
    def words(self) -> list[str]:
        """The verbs that have a labelled use."""
        return sorted({use.verb for use in self.uses})

    def with_phrasal_verbs(self, phrasal_verbs: Sequence[str]) -> "LabelledUses":
        """Return the set with these phrasal verbs spelled as the targets are."""
        return replace(self, uses=tuple(use._replace(verb=as_target(use.verb, phrasal_verbs)) for use in self.uses))


class _ColfToken(NamedTuple):
    """A line of COLF-VID."""

    form: str
    lemma: str
    tag: str
    label: str  # the final one, after each annotator's; `*` outside the idiom

    @classmethod
    def of(cls, cells: list[str]) -> "_ColfToken":
        """Return the token in a line of 8 columns or more."""
        return cls(form=cells[1], lemma=cells[2], tag=cells[3], label=cells[7])


class _KoeperToken(NamedTuple):
    """A line of Köper and Schulte im Walde's parsed sentences."""

    id: str
    form: str
    is_verb: bool  # the labelled one
    lemma: str
    head: str
    is_particle: bool

    @classmethod
    def of(cls, cells: list[str]) -> "_KoeperToken":
        """Return the token in a line of 12 columns or more."""
        is_particle = cells[5] == "PTKVZ" or cells[11].lower() == "svp"
        return cls(cells[0], cells[1], cells[2].upper() == "X", lemma=cells[3], head=cells[9], is_particle=is_particle)


def read_labelled(table: GoldTable, name: str) -> LabelledUses:
    """Read the labelled uses in a file, or in all the files of a folder."""
    in_folder = [file for file in list_folder(table.path) if not is_clutter(file)]
    found = [use for location in in_folder or [table.path] for use in _read_file(table, location)]
    uses = tuple(use for use in found if use is not None)
    nonliteral = sum(use.nonliteral for use in uses)
    if min(nonliteral, len(uses) - nonliteral) < FOLDS:
        raise PolysparkError(
            f"{table.path}: {FOLDS} folds need {FOLDS} sentences of each kind, "
            f"but {nonliteral} of {len(uses)} are non-literal"
        )
    return LabelledUses(name, uses, undecided=len(found) - len(uses))


def _read_file(table: GoldTable, location: str) -> Iterator[LabelledUse | None]:
    """Return the uses in a file of any of the three formats, with None for each that is undecided."""
    lines = [unicodedata.normalize("NFC", line).strip() for line in read_lines(location)]
    if any(map(_COLF_HEADING.match, lines[:_LINES_TO_TELL_FORMAT])):
        return _read_colf(lines, location)
    if any(map(_KOEPER_HEADING.match, lines[:_LINES_TO_TELL_FORMAT])):
        return _read_koeper(lines, location)
    return _read_table(table.model_copy(update={"path": location}))


def _read_table(table: GoldTable) -> Iterator[LabelledUse]:
    rows = [row for row in read_cells(table.path) if len(row) > 1]
    columns, start = find_columns(table, rows, _ROLES)
    missing = sorted(_ROLES.keys() - columns.keys())
    if missing:
        raise PolysparkError(
            f"{table.path}: cannot tell which column is {' and '.join(missing)}; "
            "name them, as in columns: [verb, sentence, index, label]"
        )
    for number, row in enumerate(rows[start:], start):
        verb, sentence, index, label = (row[columns[role]] if columns[role] < len(row) else "" for role in _ROLES)
        index, label = _without_decimals(index), _without_decimals(label.lower())
        if number == 0 and not index.isdecimal():
            continue  # a header with unknown headings
        forms = tuple(unicodedata.normalize("NFC", sentence).split())
        is_in_sentence = index.isdecimal() and int(index) < len(forms)
        if not (verb and is_in_sentence and label in _IS_NONLITERAL):
            raise PolysparkError(
                f"{table.path}: {row} does not hold a verb, a sentence, the verb's index in it from 0, "
                "and a label that is 0, 1, literal or non-literal; are the columns right?"
            )
        yield LabelledUse(normal_form(verb), forms, tuple(map(normal_form, forms)), int(index), _IS_NONLITERAL[label])


def _without_decimals(cell: str) -> str:
    """Return `1` for the `1.0` that a spreadsheet writes."""
    return re.sub(r"[.,]0+$", "", cell)


def _read_colf(lines: list[str], location: str) -> Iterator[LabelledUse | None]:
    """Yield COLF-VID's uses. A heading names the idiom, whose last word is the verb, and its tokens carry the label."""
    for heading, rows in _sentences(lines, _COLF_HEADING, 8, location):
        tokens = [_ColfToken.of(cells) for cells in rows]
        of_idiom = [position for position, token in enumerate(tokens) if token.label != "*"]
        if not of_idiom:
            yield None
            continue
        position = next((position for position in of_idiom if tokens[position].tag.startswith("V")), of_idiom[0])
        nonliteral = _IS_NONLITERAL.get(tokens[position].label.lower())
        yield None if nonliteral is None else _use(normal_form(heading.split()[-1]), tokens, position, nonliteral)


def _read_koeper(lines: list[str], location: str) -> Iterator[LabelledUse]:
    """Yield the uses of particle verbs. A heading gives the label, and a separated particle is joined to its verb."""
    for heading, rows in _sentences(lines, _KOEPER_HEADING, 12, location):
        tokens = [_KoeperToken.of(cells) for cells in rows]
        position = next((position for position, token in enumerate(tokens) if token.is_verb), None)
        if position is None:
            sentence = " ".join(token.form for token in tokens)
            raise PolysparkError(f"{location}: no X in column 3 marks the verb of {sentence!r}")
        verb = tokens[position]
        particles = [token.form for token in tokens if token.is_particle and token.head == verb.id]
        lemma = whole_lemma(particles[-1] if particles else "", verb.form, verb.lemma)
        yield _use(lemma, tokens, position, nonliteral=heading.upper().startswith("NON"))


def _sentences(
    lines: list[str], starts: re.Pattern[str], width: int, location: str
) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield each line that starts a sentence, with the cells of the tokens below it, which must be `width` or more."""
    heading = ""
    tokens: list[list[str]] = []
    for number, line in enumerate(lines, 1):
        if starts.match(line):
            if heading:
                yield heading, tokens
            heading, tokens = line, []
        elif heading and line and not line.startswith("#"):
            cells = line.split("\t") if "\t" in line else line.split()
            if len(cells) < width:
                raise PolysparkError(f"{location}: line {number} has {len(cells)} columns, not {width} or more")
            tokens.append(cells)
    yield heading, tokens


def _use(verb: str, tokens: Sequence[_ColfToken | _KoeperToken], position: int, nonliteral: bool) -> LabelledUse:
    forms = tuple(token.form for token in tokens)
    lemmas = tuple(corpus_lemma(token.lemma) or normal_form(token.form) for token in tokens)
    return LabelledUse(verb, forms, lemmas, position, nonliteral)
