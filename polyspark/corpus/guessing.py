"""Guesses a corpus's settings from its files, for a first look without a config."""

import re
from statistics import median
from typing import Any

from polyspark.corpus.formats.kwic.columns import (
    has_own_header,
    is_header,
    marks_words,
    roles_by_content,
    roles_by_heading,
)
from polyspark.corpus.formats.raw.layouts import Layout, layout_by_name
from polyspark.corpus.formats.table import guess_format
from polyspark.corpus.formats.vertical import declared_columns
from polyspark.corpus.heads import read_head
from polyspark.io.sheets import Row, find_header, is_workbook, read_sheet, sniff
from polyspark.languages.table import language_of
from polyspark.languages.tagsets import VERB_TAGS

_TOKENS_LOOKED_AT = 2000


def guess_settings(location: str, encoding: str, language: str) -> dict[str, Any]:
    """Return the `format` of a file, and the further settings that it needs."""
    if is_workbook(location):
        return _table_settings(read_sheet(location, (), is_header).rows[:100]) or {"format": "concordance"}
    if layout_by_name(location) in (Layout.JSON_LINES, Layout.PARQUET):
        return {"format": "text"}
    if location.lower().endswith((".xls", ".ods", ".numbers")):
        return {"format": "concordance"}  # whose reader says what to do
    head = read_head(location, encoding)
    if has_own_header(head.decode()):
        return {"format": "concordance"}
    format = guess_format(head[: 1 << 16])
    if format == "vertical":
        return {"format": format, **_vertical_settings(head, language)}
    if format:
        return {"format": format}
    separator, rows = sniff(head.decode(), is_header)
    may_be_table = separator == "\t" or re.search(r"(?i)\.[ct]sv(\.\w+)?$", location)
    settings = _table_settings(rows) if may_be_table else None
    return settings or {"format": "text"}


def _table_settings(rows: list[Row]) -> dict[str, Any] | None:
    """Return the settings for a concordance or a table of sentences; None if the rows are neither."""
    header = find_header(rows, is_header)
    if header is None:
        cells = [[cell.strip() for cell in row] for row in rows]
        return {"format": "concordance"} if roles_by_content(cells) else None
    roles = roles_by_heading(rows[header])
    if marks_words(roles, rows[header + 1 :]):
        return {"format": "concordance"}
    return {"format": "text", "text_column": rows[header][roles["sentence"]].strip()}


def _vertical_settings(head: bytes, language: str) -> dict[str, Any]:
    """Return a vertical file's columns and tag set. What cannot be told is left for the reader to complain of."""
    lines = [line for line in head.decode().split("\n") if "\t" in line and not line.startswith(("<", "#", "@@"))]
    rows = [line.split("\t") for line in lines[:_TOKENS_LOOKED_AT]]
    width = int(median(map(len, rows))) if rows else 0
    columns = [[row[position].strip() for row in rows if len(row) >= width] for position in range(width)]
    lemmas = _words_and_lemmas(columns)
    others = [position for position in range(width) if position not in (lemmas or ())]
    for tagsets in filter(None, [language_of(language).tagsets, ("upos",)]):
        is_verb = re.compile("|".join(VERB_TAGS[name] for name in tagsets)).fullmatch
        tags = next((position for position in others if any(map(is_verb, columns[position]))), None)
        if tags is not None:
            settings: dict[str, Any] = {"tagset": "upos"} if tagsets == ("upos",) else {}
            break
    else:
        settings, tags = {}, next(iter(others), None)
    if lemmas and tags is not None and not declared_columns(head):
        names = {lemmas[0]: "word", lemmas[1]: "lemma", tags: "pos"}
        settings["columns"] = [names.get(position, "other") for position in range(max(names) + 1)]
    return settings


def _words_and_lemmas(columns: list[list[str]]) -> tuple[int, int] | None:
    """Return the first column of words, and the one that mostly starts alike and is not just a copy of it."""
    of_words = (position for position, cells in enumerate(columns) if not all(map(str.isdigit, cells)))
    words = next(of_words, None)
    if words is None:
        return None
    forms = [form.lower() for form in columns[words]]
    alike = []
    for position in range(words + 1, len(columns)):
        cells = [cell.strip("|").lower() for cell in columns[position]]
        if 3 * sum(form[:1] == cell[:1] for form, cell in zip(forms, cells, strict=True)) > 2 * len(forms):
            alike.append((cells == forms, position))
    return (words, min(alike)[1]) if alike else None
