"""Finds the columns of a gold table: as the config names them, else by their headings."""

import math
import re
from collections.abc import Mapping

from polyspark.config.settings import GoldTable
from polyspark.errors import PolysparkError

_TITLE_ROWS = 10


def to_number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def find_columns(table: GoldTable, rows: list[list[str]], roles: Mapping[str, str]) -> tuple[dict[str, int], int]:
    """The position of each role that was found, and the number of the first row below the header (0 without one).

    `roles` gives a regular expression for each role's usual headings, written without spaces.
    """
    named = [name for name in table.columns or () if isinstance(table.columns, dict) and name not in roles]
    if named:
        raise PolysparkError(f"{table.path}: columns names {named[0]!r}, but the roles are {list(roles)}")
    given = table.columns if isinstance(table.columns, dict) else {}
    patterns = {role: re.escape(_squeezed(given[role])) if role in given else usual for role, usual in roles.items()}
    found: dict[str, int] = {}
    start = 0
    for number, row in enumerate(rows[:_TITLE_ROWS]):
        headings = [_squeezed(cell) for cell in row]
        matches = {
            role: next(i for i, heading in enumerate(headings) if re.fullmatch(pattern, heading))
            for role, pattern in patterns.items()
            if any(re.fullmatch(pattern, heading) for heading in headings)
        }
        if len(matches) > max(len(found), 1) and all(to_number(cell) is None for cell in row):
            found, start = matches, number + 1
    if absent := [heading for role, heading in given.items() if role not in found]:
        raise PolysparkError(f"{table.path}: no column is headed {absent[0]!r}; the first row is {rows[:1]}")
    if isinstance(table.columns, list):
        found = {name.lower(): i for i, name in enumerate(table.columns) if name.lower() in roles}
    return found, start


def _squeezed(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading.lower())
