"""Reads classes of verbs: a class a line, its id and then its verbs."""

import re
from dataclasses import dataclass, field

from polyspark.errors import PolysparkError
from polyspark.wordlists import read_rows

_COLUMN_NAME = re.compile(r"(verb|lemma|word|member|item)s?[ _]?\d*")
_ID_NAME = re.compile(r"((class|cluster|group|category)(e?s)?)?[ _]?(id|label|name|no\.?|number)?")
_HEADER_WORD = re.compile(r"[ck]las|cluster|group|gruppe|categor|verb|lemma|gold|\b(id|nr)\b")


@dataclass(frozen=True)
class VerbClasses:
    name: str
    classes: tuple[tuple[str, ...], ...]
    labels: tuple[str, ...] = field(default=(), compare=False)  # the classes' ids, where they come from a file

    @property
    def verbs(self) -> list[str]:
        return sorted({verb for members in self.classes for verb in members})


def read_classes(location: str, name: str | None = None) -> VerbClasses:
    """Lines with the same id are one class, so a table of id and verb, a line each, is read too."""
    # A row of one cell is a title or an empty class.
    rows = _below_header([row for row in read_rows(location, spaces_separate=True) if len(row) > 1], location)
    classes: dict[str, set[str]] = {}
    for label, *cells in rows:
        verbs = [cell for cell in cells if cell]
        if odd := [cell for cell in verbs if not any(map(str.isalpha, cell))]:
            raise PolysparkError(
                f"{location}: each line must hold a class's id and then its verbs, "
                f"but the line that starts with {label!r} has {odd[0]!r}"
            )
        if not label:
            raise PolysparkError(f"{location}: the line with {verbs[0]!r} has no class id in its first column")
        classes.setdefault(label, set()).update(verbs)
    if not classes:
        raise PolysparkError(f"{location}: no classes; each line must hold a class's id and then its verbs")
    return VerbClasses(name or location, tuple(tuple(sorted(verbs)) for verbs in classes.values()), tuple(classes))


def _below_header(rows: list[list[str]], location: str) -> list[list[str]]:
    """Each as its id and its verbs, without the columns that a header gives to something else."""
    for number, header in enumerate(rows[:5]):
        if len(header) == 2 and _COLUMN_NAME.fullmatch(header[0]) and _ID_NAME.fullmatch(header[1]):
            return [[row[1], row[0]] for row in rows[number + 1 :]]
        if _ID_NAME.fullmatch(header[0]) and _COLUMN_NAME.fullmatch(header[1]):
            others = {i for i, name in enumerate(header) if i and name and not _COLUMN_NAME.fullmatch(name)}
            return [[cell for i, cell in enumerate(row) if i not in others] for row in rows[number + 1 :]]
    numbered = [row[0].isdecimal() for row in rows]
    first = numbered.index(True) if 2 * sum(numbered) > len(rows) else 0
    for row in rows[:first]:
        if not _HEADER_WORD.search(" ".join(row)):
            raise PolysparkError(
                f"{location}: the classes are numbered, but the line {row[:4]} is not; "
                "number it, or start it with '# ' if it is a title"
            )
    return rows[first:]
