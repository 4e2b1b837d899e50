"""Finds the columns of a gold table: as the config names them, else by their headings."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from polyspark.errors import PolysparkError
from polyspark.io.tables import find_headers

if TYPE_CHECKING:
    from polyspark.config.settings import GoldTable

_TITLE_ROWS = 10


def to_number(cell: str) -> float | None:
    """Return the finite number in a cell, which may have a decimal comma; None if it holds anything else."""
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def is_number(cell: str) -> bool:
    """Return whether a cell holds a finite number."""
    return to_number(cell) is not None


def find_columns(table: GoldTable, rows: list[list[str]], roles: Mapping[str, str]) -> tuple[dict[str, int], int]:
    """Return the column of each role that was found, and the number of the first row below the header (0 if none).

    `roles` gives a regular expression for each role's usual headings, written without spaces.
    """
    given = table.columns if isinstance(table.columns, dict) else {}
    headings = dict(roles)
    for role, heading in given.items():
        if role not in roles:
            raise PolysparkError(f"{table.path}: columns names {role!r}, but the roles are {list(roles)}")
        headings[role] = re.escape(_squeezed(heading))

    columns, start = _best_header(rows, headings)
    for role, heading in given.items():
        if role not in columns:
            raise PolysparkError(f"{table.path}: no column is headed {heading!r}; the first row is {rows[:1]}")
    if isinstance(table.columns, list):
        columns = {name.lower(): column for column, name in enumerate(table.columns) if name.lower() in roles}
    return columns, start


def _best_header(rows: list[list[str]], headings: Mapping[str, str]) -> tuple[dict[str, int], int]:
    """Return the columns and the end of the row that heads the most roles. It needs two, and must hold no number."""
    squeezed = [list(map(_squeezed, row)) for row in rows[:_TITLE_ROWS]]
    headers = [
        header
        for header in find_headers(squeezed, headings, _TITLE_ROWS)
        if len(header.columns) > 1 and not any(map(is_number, rows[header.number]))
    ]
    if not headers:
        return {}, 0
    best = max(headers, key=lambda header: len(header.columns))
    return {role: columns[0] for role, columns in best.columns.items()}, best.number + 1


def _squeezed(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading.lower())
