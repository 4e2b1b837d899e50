"""Small tables as people save them: with any usual separator, stray spaces and blank rows."""

import csv
import re

from polyspark.io.files import read_lines
from polyspark.languages.lemmas import normal_form

_SEPARATORS = "\t;|,"  # the comma last, because it also stands in titles, sentences and numbers
_QUOTED_CELL = re.compile(r'(?<![^;,])"[^"\t]*"(?![^;,])')


def read_cells(location: str, *, spaces_separate: bool = False) -> list[list[str]]:
    """Each row's cells, without the empty ones at its end and the empty columns at the left."""
    lines = [line for line in read_lines(location) if line.strip() and not re.match(r"\s*#\s|\s*#$|sep=.$", line)]
    unquoted = [_QUOTED_CELL.sub("", line) for line in lines]
    found = {mark: sum(mark in line for line in unquoted) for mark in _SEPARATORS}
    separator = next((mark for mark in found if 2 * found[mark] >= len(lines)), None)
    if separator is None and spaces_separate:
        separator, lines = " ", [" ".join(line.split()) for line in lines]
    separator = separator or max(found, key=found.__getitem__)
    try:
        ended = (f"{line}\n" for line in lines)  # a quoted cell may go on in the next line
        rows = list(csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:  # the quotes belong to the text
        rows = [line.split(separator) for line in lines]
    rows = [cells for row in rows if (cells := _trimmed(row))]
    margin = min((next(i for i, cell in enumerate(row) if cell) for row in rows), default=0)
    return [row[margin:] for row in rows]


def read_rows(location: str, *, spaces_separate: bool = False) -> list[list[str]]:
    """With each cell in the normal form of a lemma."""
    return [list(map(normal_form, row)) for row in read_cells(location, spaces_separate=spaces_separate)]


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
