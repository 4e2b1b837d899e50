"""Reads rated pairs of words, for similarity and compositionality."""

import re
import unicodedata
from dataclasses import dataclass

from polyspark.config.settings import PairTable
from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.columns import find_columns, to_number
from polyspark.io.tables import read_cells
from polyspark.languages.german.affixes import analyses
from polyspark.languages.lemmas import normal_form

_ROLES = {
    "word1": "(word|verb|lemma|term|w)1|(particle|complex)?verb|pv",
    "word2": "(word|verb|lemma|term|w)2|base(verb)?|bv",
    "score": r"score|sim(ilarity)?|simlex999|rating|mean|human.*|compositionality|distance",
}
_SPOILT_NUMBER = re.compile(r"\W*|#.*|-?(nan|inf|n/?a|null|none)|.*\d[^\w-]\d+", re.IGNORECASE)
LEAST_PAIRS = 3


@dataclass(frozen=True)
class RatedPairs:
    name: str
    pairs: tuple[tuple[str, str, float], ...]  # as written; a higher score means more alike
    pos: str | None

    @property
    def words(self) -> list[str]:
        return sorted({normal_form(word) for pair in self.pairs for word in pair[:2]})


def read_pairs(table: PairTable, name: str, *, particle_verbs: bool = False) -> RatedPairs:
    """With `particle_verbs`, the second word may be left out: it is then the first one's base verb."""
    rows = [row for row in read_cells(table.path, spaces_separate=True) if len(row) > 1]
    columns, start = find_columns(table, rows, _ROLES)
    first = next((n for n in range(start, len(rows)) if any(to_number(cell) is not None for cell in rows[n])), None)
    if first is None:
        raise PolysparkError(f"{table.path}: no line holds words and a number as their rating")
    # Above the first number may stand titles, and one header if none was recognised; more would be unrated pairs.
    full = [row for row in rows[start:first] if len(row) >= len(rows[first]) - (start > 0 or " " not in "".join(row))]
    if len(full) > (not start) or (full and not _could_head(full[0], rows[first])):
        raise _bad_row(table, full[-1])
    rows = rows[first:]
    if not table.columns:
        columns = _by_content(rows[0], columns)
    if needed := {"word1", "score", "word1" if particle_verbs else "word2"} - columns.keys():
        raise PolysparkError(
            f"{table.path}: cannot tell which column is {' and '.join(sorted(needed))} in {rows[0]}; "
            "name them, as in columns: [word1, word2, score]"
        )

    distance = name.lower().rpartition("/")[2].startswith("spa-verb") if table.distance is None else table.distance
    pairs = []
    for row in rows:
        cells = {role: unicodedata.normalize("NFC", row[i]) if i < len(row) else "" for role, i in columns.items()}
        if "word2" not in cells:
            cells["word2"] = next((parts.base for parts in analyses(normal_form(cells["word1"]))), "")
        score = to_number(cells["score"])
        if score is None or not all(cells.values()):
            raise _bad_row(table, row)
        pairs.append((cells["word1"], cells["word2"], -score if distance else score))
    if len(pairs) < LEAST_PAIRS or len({score for *_, score in pairs}) == 1:
        raise PolysparkError(f"{table.path}: a correlation needs {LEAST_PAIRS} pairs or more, not all rated alike")
    return RatedPairs(name, tuple(pairs), "verb" if particle_verbs else table.pos)


def _could_head(row: list[str], first: list[str]) -> bool:
    """Whether each column of numbers has a name, and not a spoilt number. Row numbers need none."""
    numbers = [i for i, cell in enumerate(first) if i and to_number(cell) is not None]
    return all(i < len(row) and not _SPOILT_NUMBER.fullmatch(row[i]) for i in numbers)


def _bad_row(table: PairTable, row: list[str]) -> PolysparkError:
    return PolysparkError(f"{table.path}: {row} does not hold two words and their rating; are the columns right?")


def _by_content(row: list[str], headed: dict[str, int]) -> dict[str, int]:
    """The words are in the first columns of text, and the rating in the only column of numbers."""
    free = [i for i in range(len(row)) if i not in headed.values()]
    numbers = [i for i in free if to_number(row[i]) is not None]
    texts = [i for i in free if i not in numbers and row[i]]
    columns = dict(zip([role for role in ("word1", "word2") if role not in headed], texts, strict=False)) | headed
    ratings = [i for i in numbers if not texts or i > texts[0]]  # not a column of row numbers
    return {"score": ratings[0]} | columns if len(ratings) == 1 else columns
