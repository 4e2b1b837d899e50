"""Reads rated pairs of words, for similarity and compositionality."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.columns import find_columns, is_number, to_number
from polyspark.io.tables import read_cells
from polyspark.languages.german.affixes import analyses
from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import as_target

if TYPE_CHECKING:
    from polyspark.config.settings import PairTable

_ROLES = {
    "word1": "(word|verb|lemma|term|w)1|(particle|complex)?verb|pv",
    "word2": "(word|verb|lemma|term|w)2|base(verb)?|bv",
    "score": r"score|sim(ilarity)?|simlex999|rating|mean|human.*|compositionality|distance",
}
# An empty cell, a spreadsheet's error, a mark for a missing value, or a decimal number with a remark before it.
_SPOILT_NUMBER = re.compile(r"\W*|#.*|-?(nan|inf|n/?a|null|none)|.*\d[^\w-]\d+", re.IGNORECASE)
LEAST_PAIRS = 3  # for a correlation


@dataclass(frozen=True)
class RatedPairs:
    """A gold set of pairs of words, each with people's rating of how alike they are."""

    name: str
    pairs: tuple[tuple[str, str, float], ...]  # as written; a higher score means more alike
    pos: str | None  # the class of all its words, if that is known

    @property
    def words(self) -> list[str]:
        """The lemmas that stand in any pair."""
        return sorted({normal_form(word) for pair in self.pairs for word in pair[:2]})

    def with_phrasal_verbs(self, phrasal_verbs: Sequence[str]) -> RatedPairs:
        """Return the set with these phrasal verbs spelled as the targets are."""

        def spelled(word: str) -> str:
            lemma = as_target(normal_form(word), phrasal_verbs)
            return lemma if lemma in phrasal_verbs else word  # other words keep their capitals, which tell nouns

        return replace(self, pairs=tuple((spelled(a), spelled(b), score) for a, b, score in self.pairs))


def read_pairs(table: PairTable, name: str, *, particle_verbs: bool = False) -> RatedPairs:
    """Read a table with two words and their rating in each line.

    With `particle_verbs`, the second word may be left out: it is then the first one's base verb.
    """
    rows = [row for row in read_cells(table.path, spaces_separate=True) if len(row) > 1]
    columns, start = find_columns(table, rows, _ROLES)
    rows = _rated_rows(table, rows[start:], header_was_found=start > 0)
    if not table.columns:
        columns = _completed_by_content(columns, rows[0])
    needed = {"word1", "score"} if particle_verbs else {"word1", "word2", "score"}
    missing = sorted(needed - columns.keys())
    if missing:
        raise PolysparkError(
            f"{table.path}: cannot tell which column is {' and '.join(missing)} in {rows[0]}; "
            "name them, as in columns: [word1, word2, score]"
        )

    pairs = [_pair(table, row, columns) for row in rows]
    if _rates_distance(table, name):
        pairs = [(first, second, -rating) for first, second, rating in pairs]
    if len(pairs) < LEAST_PAIRS or len({rating for *_, rating in pairs}) == 1:
        raise PolysparkError(f"{table.path}: a correlation needs {LEAST_PAIRS} pairs or more, not all rated alike")
    return RatedPairs(name, tuple(pairs), "verb" if particle_verbs else table.pos)


def _rated_rows(table: PairTable, rows: list[list[str]], *, header_was_found: bool) -> list[list[str]]:
    """Return the rows from the first that holds a number. Refuse a row above it that may be a pair without a rating.

    Titles may stand there, and so may one header with unknown headings, if no header has been found.
    """
    start = next((number for number, row in enumerate(rows) if any(map(is_number, row))), None)
    if start is None:
        raise PolysparkError(f"{table.path}: no line holds words and a number as their rating")
    first_pair = rows[start]
    suspects = [row for row in rows[:start] if not _is_title(row, first_pair, header_was_found)]
    is_unknown_header = not header_was_found and len(suspects) == 1 and _could_head(suspects[0], first_pair)
    if suspects and not is_unknown_header:
        raise _bad_row(table, suspects[-1])
    return rows[start:]


def _is_title(row: list[str], first_pair: list[str], is_below_header: bool) -> bool:
    """Return whether a row has too few cells to be a pair or a header."""
    lacking = len(first_pair) - len(row)
    if lacking == 1:  # as does a pair whose rating is empty; a title stands on top, and has spaces in it
        return not is_below_header and " " in "".join(row)
    return lacking > 1


def _could_head(row: list[str], first_pair: list[str]) -> bool:
    """Return whether a row gives each column of numbers a name, and not a spoilt number. Row numbers need none."""
    of_numbers = [column for column, cell in enumerate(first_pair) if column > 0 and is_number(cell)]
    return all(column < len(row) and not _SPOILT_NUMBER.fullmatch(row[column]) for column in of_numbers)


def _completed_by_content(headed: dict[str, int], first_pair: list[str]) -> dict[str, int]:
    """Return the headed columns, and for the other roles those that the first pair's cells suggest.

    The words are in the first columns of text, and the rating is in the only column of numbers.
    """
    free = [column for column in range(len(first_pair)) if column not in headed.values()]
    of_numbers = [column for column in free if is_number(first_pair[column])]
    of_text = [column for column in free if column not in of_numbers and first_pair[column]]
    unheaded_words = [role for role in ("word1", "word2") if role not in headed]
    guessed = dict(zip(unheaded_words, of_text, strict=False))
    if of_text:  # numbers before the words are those of the rows
        of_numbers = [column for column in of_numbers if column > of_text[0]]
    if len(of_numbers) == 1:
        guessed["score"] = of_numbers[0]
    return guessed | headed


def _pair(table: PairTable, row: list[str], columns: dict[str, int]) -> tuple[str, str, float]:
    def cell(role: str) -> str:
        return unicodedata.normalize("NFC", row[columns[role]]) if columns[role] < len(row) else ""

    first = cell("word1")
    second = cell("word2") if "word2" in columns else _base_verb(first)
    rating = to_number(cell("score"))
    if not first or not second or rating is None:
        raise _bad_row(table, row)
    return first, second, rating


def _base_verb(particle_verb: str) -> str:
    """Return a verb without its particle or prefix, or an empty string if it has none."""
    return next((parts.base for parts in analyses(normal_form(particle_verb))), "")


def _rates_distance(table: PairTable, name: str) -> bool:
    """Return whether a low rating means alike, as the config says or else as it does in SpA-Verb's files."""
    if table.distance is not None:
        return table.distance
    return name.lower().rpartition("/")[2].startswith("spa-verb")


def _bad_row(table: PairTable, row: list[str]) -> PolysparkError:
    return PolysparkError(f"{table.path}: {row} does not hold two words and their rating; are the columns right?")
