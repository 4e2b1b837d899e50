"""Reads classes of verbs: a class a line, its id and then its verbs."""

import re
from dataclasses import dataclass

from polyspark.errors import PolysparkError
from polyspark.wordlists import read_rows

_COLUMN_NAME = re.compile(r"(verb|lemma|word|member|item)s?[ _]?\d*")
_ID_NAME = re.compile(r"((class|cluster|group|category)(e?s)?)?[ _]?(id|label|name|no\.?|number)?")


@dataclass(frozen=True)
class VerbClasses:
    name: str
    classes: tuple[tuple[str, ...], ...]

    @property
    def verbs(self) -> list[str]:
        return sorted({verb for members in self.classes for verb in members})


def read_classes(location: str, name: str | None = None) -> VerbClasses:
    """Lines with the same id are one class, so a table of id and verb, a line each, is read too."""
    rows = read_rows(location, spaces_separate=True)
    rows = [row for row in rows if len(row) > 1]  # the others are titles and empty classes
    headers = [n for n, row in enumerate(rows[:5]) if _ID_NAME.fullmatch(row[0]) and _COLUMN_NAME.fullmatch(row[1])]
    rows = rows[headers[0] + 1 :] if headers else rows
    numbered = [row[0].isdecimal() for row in rows]
    if 2 * sum(numbered) > len(rows):
        rows = rows[numbered.index(True) :]  # what stands above the first numbered class is a title or header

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
    return VerbClasses(name or location, tuple(tuple(sorted(verbs)) for verbs in classes.values()))
