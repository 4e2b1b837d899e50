"""Reads sentences in which a verb is labelled as literal or not.

From a plain table, such as TroFi; from COLF-VID; or from Köper and Schulte im Walde's particle verbs.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from polyspark.config.settings import GoldTable
from polyspark.corpus.listing import is_clutter
from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.columns import find_columns
from polyspark.io.files import list_folder, read_lines
from polyspark.io.tables import read_cells
from polyspark.languages.german.affixes import whole_lemma
from polyspark.languages.lemmas import corpus_lemma, normal_form

_ROLES = {
    "verb": "verb|lemma|target",
    "sentence": "sentence|text|context",
    "index": "(verb|target|token|word|v|w)?(idx|index|position)",
    "label": "label|class|nonliteral|metaphor(ical)?|figurative",
}
_LABELS = {"0": False, "literal": False, "lit": False, "false": False} | dict.fromkeys(
    ["1", "nonliteral", "non-literal", "fig", "figurative", "metaphorical", "true"], True
)
_KOEPER_HEADING = re.compile(r"\s*(NON-)?LITERAL\s+[\d.,]+\s*$", re.IGNORECASE)
_COLF_IDIOM = "# vid_types ="
FOLDS = 10


class LabelledUse(NamedTuple):
    verb: str
    forms: tuple[str, ...]
    lemmas: tuple[str, ...]  # the forms in lower case, where the file has no lemmas
    position: int
    nonliteral: bool


@dataclass(frozen=True)
class LabelledUses:
    name: str
    uses: tuple[LabelledUse, ...]
    undecided: int  # labelled as both or neither, and left out

    @property
    def words(self) -> list[str]:
        return sorted({use.verb for use in self.uses})


def read_labelled(table: GoldTable, name: str) -> LabelledUses:
    """From a file, or from all files in a folder."""
    found: list[LabelledUse | None] = []
    for location in [file for file in list_folder(table.path) if not is_clutter(file)] or [table.path]:
        lines = [unicodedata.normalize("NFC", line).strip() for line in read_lines(location)]
        if any(line.startswith(_COLF_IDIOM) for line in lines[:50]):
            found += _read_colf(lines, location)
        elif any(map(_KOEPER_HEADING.match, lines[:50])):
            found += _read_koeper(lines, location)
        else:
            found += _read_table(table.model_copy(update={"path": location}))
    uses = tuple(use for use in found if use is not None)
    nonliteral = sum(use.nonliteral for use in uses)
    if min(nonliteral, len(uses) - nonliteral) < FOLDS:
        raise PolysparkError(
            f"{table.path}: {FOLDS} folds need {FOLDS} sentences of each kind, "
            f"but {nonliteral} of {len(uses)} are non-literal"
        )
    return LabelledUses(name, uses, len(found) - len(uses))


def _read_table(table: GoldTable) -> Iterator[LabelledUse]:
    rows = [row for row in read_cells(table.path) if len(row) > 1]
    columns, start = find_columns(table, rows, _ROLES)
    if needed := _ROLES.keys() - columns.keys():
        raise PolysparkError(
            f"{table.path}: cannot tell which column is {' and '.join(sorted(needed))}; "
            "name them, as in columns: [verb, sentence, index, label]"
        )
    for number, row in enumerate(rows[start:], start):
        verb, sentence, index, label = (row[columns[role]] if columns[role] < len(row) else "" for role in _ROLES)
        forms = tuple(unicodedata.normalize("NFC", sentence).split())
        index, label = (re.sub(r"[.,]0+$", "", cell.lower()) for cell in (index, label))
        if verb and label in _LABELS and index.isdecimal() and int(index) < len(forms):
            yield LabelledUse(normal_form(verb), forms, tuple(map(normal_form, forms)), int(index), _LABELS[label])
        elif number or index.isdecimal():  # else it is a header with other headings
            raise PolysparkError(
                f"{table.path}: {row} does not hold a verb, a sentence, the verb's index in it from 0, "
                "and a label that is 0, 1, literal or non-literal; are the columns right?"
            )


def _sentences(
    lines: list[str], starts: re.Pattern[str], width: int, location: str
) -> Iterator[tuple[str, list[list[str]]]]:
    """Each line that starts a sentence, with the tokens that follow it."""
    heading = ""
    tokens: list[list[str]] = []
    for number, line in enumerate(lines, 1):
        if starts.match(line):
            if heading:
                yield heading, tokens
            heading, tokens = line, []
        elif heading and line and not line.startswith("#"):
            tokens.append(line.split("\t") if "\t" in line else line.split())
            if len(tokens[-1]) < width:
                raise PolysparkError(f"{location}: line {number} has {len(tokens[-1])} columns, not {width} or more")
    yield heading, tokens


def _use(verb: str, tokens: list[list[str]], lemma_column: int, position: int, nonliteral: bool) -> LabelledUse:
    lemmas = tuple(corpus_lemma(token[lemma_column]) or normal_form(token[1]) for token in tokens)
    return LabelledUse(verb, tuple(token[1] for token in tokens), lemmas, position, nonliteral)


def _read_colf(lines: list[str], location: str) -> Iterator[LabelledUse | None]:
    """The idiom's words carry the label, of which the last column is the final one; its last word is the verb."""
    for heading, tokens in _sentences(lines, re.compile(_COLF_IDIOM), 8, location):
        marked = [i for i, token in enumerate(tokens) if token[7] != "*"]
        verbs = [i for i in marked if tokens[i][3].startswith("V")] or marked
        label = _LABELS.get(tokens[verbs[0]][7].lower()) if verbs else None
        yield None if label is None else _use(normal_form(heading.split()[-1]), tokens, 2, verbs[0], label)


def _read_koeper(lines: list[str], location: str) -> Iterator[LabelledUse]:
    for heading, tokens in _sentences(lines, _KOEPER_HEADING, 12, location):
        position = next((i for i, token in enumerate(tokens) if token[2].upper() == "X"), None)
        if position is None:
            raise PolysparkError(f"{location}: no X in column 3 marks the verb of {' '.join(t[1] for t in tokens)!r}")
        index, form, _, lemma, *_ = tokens[position]
        particles = [t[1] for t in tokens if t[9] == index and (t[5] == "PTKVZ" or t[11].lower() == "svp")]
        verb = whole_lemma(particles[-1] if particles else "", form, lemma)
        yield _use(verb, tokens, 3, position, heading.upper().startswith("NON"))
