"""Tells from a file's name and start how its raw text is laid out, and refuses what is not raw text."""

import re
from collections import Counter
from enum import Enum
from pathlib import PurePosixPath

from polyspark.corpus.formats.base import Opening, UnreadableError, quote
from polyspark.io.sheets import TITLE_ROWS, Row, heading_key, is_workbook, sniff

_BYTES_LOOKED_AT = 2000  # further on, raw text may quote anything
_LINES_LOOKED_AT = 50
_DOCUMENTS = (".doc", ".docx", ".epub", ".odt", ".pdf", ".rtf")
_WIKI_DOCUMENT = re.compile(rb"\s*<doc\b[^>\n]*>[ \t]*\n(?!\s*<)")
_MARKUP = re.compile(rb"\s*<(\?xml|!DOCTYPE|!doctype|!--|([A-Za-z][\w:.-]*)[\s>](?s:.*?)</[A-Za-z])")
_JSON_OBJECT = re.compile(rb'\s*\{\s*"[^"\n]*"\s*:')
_NUMBERED = re.compile(rb" *[\w.:#/-]*\d[\w.:#/-]* *\t[^\t]+")
_TAGGED_WORD = re.compile(rb"\S+[_/|](?:[A-Z][A-Z0-9$+*-]+|[a-z]{2,4}[0-9$]?|[.,:])(?:[_/|]\S+)?")
_TAGGED_LINE = re.compile(rb"(?:\d+\s+)?\S+\s+(?:\S+\s+)?[A-Z$][A-Z0-9$.,(-]+(?:\s+\S+)?")
_HEADING = re.compile(r"[^\W\d][\w .#()/-]{0,30}(?<![. ])|")


class Layout(Enum):
    """A way in which a file holds raw text."""

    PROSE = "prose"
    NUMBERED_LINES = "numbered lines"  # as the Leipzig corpora have
    WIKI_DOCUMENTS = "documents"  # as WikiExtractor writes
    JSON_LINES = "JSON Lines"
    PARQUET = "Parquet"
    TABLE = "table"


def layout_by_name(name: str) -> Layout | None:
    """Return the layout that a file's suffix stands for, if any."""
    suffixes = {suffix.lower() for suffix in PurePosixPath(name).suffixes[-2:]}
    if ".parquet" in suffixes:
        return Layout.PARQUET
    if suffixes & {".jsonl", ".ndjson", ".json"}:
        return Layout.JSON_LINES
    return Layout.TABLE if is_workbook(name) else None


def find_layout(opening: Opening) -> Layout:
    """Return a file's layout. Raise an UnreadableError for tagged text and for markup."""
    if named := layout_by_name(opening.name):
        return named
    if opening.name.lower().endswith(_DOCUMENTS):
        raise UnreadableError("not raw text, but a formatted document; save it as plain text in UTF-8")
    head = opening.read_head()
    if _JSON_OBJECT.match(head):
        return Layout.JSON_LINES
    lines = [line.strip() for line in head[: 1 << 16].split(b"\n") if line.strip()][:_LINES_LOOKED_AT]
    other = opening.guess_format(head[:_BYTES_LOOKED_AT])
    if _WIKI_DOCUMENT.match(head) and not other:
        return Layout.WIKI_DOCUMENTS
    _, rows = sniff(head.decode(errors="replace"), lambda row: has_heading(row, opening.corpus.text_column))
    is_named_as_table = bool(re.search(r"(?i)\.[ct]sv(\.\w+)?$", opening.name))
    if _has_header(rows, opening.corpus.text_column, least_columns=1 if is_named_as_table else 2):
        return Layout.TABLE
    _refuse_annotation(head, lines, other)
    if _most(lines, _NUMBERED):
        return Layout.NUMBERED_LINES
    return Layout.TABLE if is_named_as_table or _is_table(rows, lines) else Layout.PROSE


def has_heading(row: Row, heading: str) -> bool:
    """Return whether one of a row's cells is this heading, in any case."""
    return heading_key(heading) in map(heading_key, row)


def _has_header(rows: list[Row], heading: str, least_columns: int) -> bool:
    """Return whether one of the first rows has this heading among others, and the rows below it are as long."""
    for number, row in enumerate(rows[:TITLE_ROWS]):
        if len(row) >= least_columns and has_heading(row, heading) and all(len(cell.split()) < 5 for cell in row):
            below = [len(each) for each in rows[number + 1 :] if any(each)]
            if 2 * below.count(len(row)) >= len(below):
                return True
    return False


def _refuse_annotation(head: bytes, lines: list[bytes], other_format: str | None) -> None:
    is_markup = _MARKUP.match(head, 0, 1 << 16)
    if other_format:
        raise UnreadableError(f"not raw text{', but XML' if is_markup else ''}; it looks like format: {other_format}")
    if is_markup:
        raise UnreadableError(
            "not raw text, but XML or HTML, whose markup would be read as words; "
            "take the text out of it, or use format: tei, bnc or vertical if it is in one of those"
        )
    if _most(b" ".join(lines).split()[:200], _TAGGED_WORD) or (len(lines) > 2 and _most(lines, _TAGGED_LINE)):
        raise UnreadableError(
            f"not raw text, but words with their tags ({quote(lines[0][:60])}); take the tags off, or write a token "
            "a line, with tabs before its tag and its lemma, for format: vertical"
        )


def _is_table(rows: list[Row], lines: list[bytes]) -> bool:
    """Return whether nearly all lines have the same number of cells, between tabs or else below headings."""
    rows = [row for row in rows if any(row)]
    if len(rows) < 2:
        return False
    [(tabs, count)] = Counter(line.count(b"\t") for line in lines).most_common(1)
    if tabs:
        return count >= 0.8 * len(lines)
    has_headings = sum(map(bool, rows[0])) > 1 and all(map(_HEADING.fullmatch, rows[0])) and b", " not in lines[0]
    return has_headings and sum(len(row) == len(rows[0]) for row in rows) >= 0.9 * len(rows)


def _most(pieces: list[bytes], pattern: re.Pattern[bytes]) -> bool:
    return 3 * sum(bool(pattern.fullmatch(piece)) for piece in pieces) > 2 * len(pieces)
