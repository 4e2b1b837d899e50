"""Small tables of words as people save them: with any usual separator, stray spaces and blank rows."""

import csv
import re

from polyspark.corpus.lemmas import normal_form
from polyspark.errors import PolysparkError
from polyspark.files import read_lines


def read_rows(location: str, *, spaces_separate: bool = False) -> list[list[str]]:
    """Each row's cells in normal form, without the empty ones at its end."""
    lines = [line for line in read_lines(location) if line.strip() and not re.match(r"\s*#|sep=.$", line)]
    # A title may hold a comma, so the separator is the one that most lines have.
    separator = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    if spaces_separate and 2 * sum(separator in line for line in lines) < len(lines):
        separator, lines = " ", [" ".join(line.split()) for line in lines]
    try:
        rows = [list(map(normal_form, row)) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    except csv.Error as error:
        raise PolysparkError(f"{location}: not a table of words: {error}") from error
    for row in rows:
        while row and not row[-1]:
            row.pop()
    return [row for row in rows if row]
