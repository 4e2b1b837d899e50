"""Small tables as people save them: with any usual separator, stray spaces, blank rows and titles above the header."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from polyspark.io.files import read_lines

_SEPARATORS = "\t;|,"  # the comma last, because it also stands in titles, sentences and numbers
_QUOTED_CELL = re.compile(r'(?<![^;,])"[^"\t]*"(?![^;,])')
_COMMENT = re.compile(r"\s*#\s|\s*#$|sep=.$")  # the last is Excel's note of the separator


class Header(NamedTuple):
    """A row that may be a table's header."""

    number: int  # of the row, from 0
    cells: list[str]
    columns: dict[str, list[int]]  # for each role that has any, the columns that are headed as it


def read_cells(location: str, *, spaces_separate: bool = False) -> list[list[str]]:
    """Return each row's cells, without the empty ones at its end and the empty columns at the left.

    With `spaces_separate`, a table in which most lines have no other separator is split at spaces.
    """
    lines = [line for line in read_lines(location) if line.strip() and not _COMMENT.match(line)]
    separator = separator_of(lines, spaces_separate)
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    rows = [_trimmed(row) for row in _split(lines, separator)]
    rows = [row for row in rows if row]
    margin = min(map(_first_filled, rows), default=0)
    return [row[margin:] for row in rows]


def find_headers(rows: Sequence[list[str]], headings: Mapping[str, str], within: int) -> list[Header]:
    """Return those of the first rows in which some cell is a known heading. Titles may stand above a header.

    `headings` gives a regular expression for each role that a column can have. Words in the data can look like
    headings too, so the caller picks among the rows by what it knows of its kind of table.
    """
    headers = []
    for number, cells in enumerate(rows[:within]):
        columns: dict[str, list[int]] = {}
        for role, pattern in headings.items():
            headed = [column for column, cell in enumerate(cells) if re.fullmatch(pattern, cell)]
            if headed:
                columns[role] = headed
        if columns:
            headers.append(Header(number, cells, columns))
    return headers


def separator_of(lines: list[str], spaces_separate: bool = False) -> str:
    """Return the first separator that half the lines have, or else the space if it may, or else the commonest."""
    unquoted = [_QUOTED_CELL.sub("", line) for line in lines]
    lines_with = {mark: sum(mark in line for line in unquoted) for mark in _SEPARATORS}
    for mark, count in lines_with.items():
        if 2 * count >= len(lines):
            return mark
    return " " if spaces_separate else max(lines_with, key=lines_with.__getitem__)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    ended = (f"{line}\n" for line in lines)  # a quoted cell may go on in the next line
    try:
        return list(csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:  # the quotes belong to the text
        return [line.split(separator) for line in lines]


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _first_filled(row: list[str]) -> int:
    return next(column for column, cell in enumerate(row) if cell)
