"""Takes the texts out of a file of raw text, each with its document, in any of the layouts."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from polyspark.corpus.formats.base import SENTENCE_LIMIT, Source
from polyspark.corpus.formats.cutting import whole_records
from polyspark.corpus.formats.raw.layouts import Layout, has_heading
from polyspark.corpus.formats.raw.passages import LINE_END, PASSAGE_END
from polyspark.errors import PolysparkError, did_you_mean
from polyspark.io.files import open_bytes
from polyspark.io.sheets import data_rows, heading_key, read_sheet

Record = tuple[str, str]  # a text and its document

_DOCUMENT_COLUMNS = ("id", "url")
_WIKI_DOCUMENT = re.compile(r"(?m)^ *<doc\b(.*)>[ \t]*$")
_WIKI_END = re.compile(r"(?m)^ *</doc>[ \t]*$")
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


def boundary_of(layout: Layout, *, lines: bool) -> re.Pattern[bytes] | None:
    """Return the pattern with which each record ends. With `lines`, each line of prose is a record."""
    if layout in (Layout.PARQUET, Layout.TABLE):
        return None
    if layout is Layout.WIKI_DOCUMENTS:
        return re.compile(rb"</doc>[ \t]*(?:%b)" % LINE_END.encode())
    return re.compile((PASSAGE_END if layout is Layout.PROSE and not lines else LINE_END).encode())


def read_records(source: Source, layout: Layout) -> Iterator[Record]:
    """Yield the records of a split."""
    column = source.corpus.text_column
    if layout is Layout.PARQUET:
        yield from _parquet_records(source.location, column, source.start, source.end)
    elif layout is Layout.TABLE:
        yield from _table_records(source)
    else:
        boundary = boundary_of(layout, lines=source.corpus.lines)
        assert boundary is not None
        too_long = (
            f"no line or paragraph ends within {SENTENCE_LIMIT >> 20} MB; "
            "if each line is a text of its own, set `lines: true`"
        )
        for content in whole_records(source.chunks, boundary, too_long):
            if layout is Layout.JSON_LINES:
                yield from _json_records(content, column, source.location)
            elif layout is Layout.WIKI_DOCUMENTS:
                yield from _wiki_records(content.decode())
            elif layout is Layout.NUMBERED_LINES:
                yield from _numbered_records(content.decode())
            else:
                yield content.decode(), ""


def _numbered_records(content: str) -> Iterator[Record]:
    for line in content.split("\n"):
        number, tab, text = line.strip().partition("\t")
        yield (text, number) if tab else (number, "")


def _wiki_records(content: str) -> Iterator[Record]:
    """Yield each paragraph, which is a line. The title above them is no sentence."""
    _, *pieces = _WIKI_DOCUMENT.split(_WIKI_END.sub("", content))
    for tag, text in zip(pieces[::2], pieces[1::2], strict=True):
        attributes = {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(tag)}
        document = attributes.get("id") or attributes.get("url", "")
        paragraphs = html.unescape(text).strip().split("\n")
        has_title = paragraphs[0].strip() == attributes.get("title")
        yield from ((paragraph, document) for paragraph in paragraphs[has_title:])


def _table_records(source: Source) -> Iterator[Record]:
    column = source.corpus.text_column
    sheet = read_sheet(source.location, source.chunks, lambda row: has_heading(row, column))
    if sheet.header is None:
        widest = max(sheet.rows[:5], key=lambda row: sum(map(bool, row)), default=[])
        if any(widest):
            raise PolysparkError(
                f"{source.location}: a table, in which no column is headed {column!r}; set text_column to one of "
                f"{[cell[:30] for cell in widest[:12]]}, or use format: concordance if it has a column of keywords"
            )
        return
    keys = list(map(heading_key, sheet.rows[sheet.header]))
    text = keys.index(heading_key(column))
    documents = [keys.index(name) for name in (*_DOCUMENT_COLUMNS, "identifier") if name in keys]
    for _, cells in data_rows(sheet, source.location):
        yield cells[text], next((cells[position] for position in documents if cells[position]), "")


def _json_records(content: bytes, column: str, location: str) -> Iterator[Record]:
    for line in filter(bytes.strip, content.split(b"\n")):
        try:
            row = json.loads(line, strict=False)
        except RecursionError as error:
            raise PolysparkError(f"{location}: a record is nested deeper than Python's limit") from error
        except ValueError as error:
            excerpt = line[:60].decode(errors="replace")
            raise PolysparkError(f"{location}: not JSON Lines, a whole object on each line: {excerpt!r}") from error
        yield _record(row if isinstance(row, dict) else {}, column, location)


def parquet_size(location: str) -> tuple[int, int]:
    """Return a Parquet file's number of rows, and of bytes when they are unpacked."""
    with open_bytes(location) as source:
        about = _open_parquet(source, location).metadata
    return about.num_rows, sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))


def _parquet_records(location: str, column: str, start: int, end: int | None) -> Iterator[Record]:
    """Yield the records in a Parquet file's rows from `start` to `end`."""
    with open_bytes(location) as source:
        parquet = _open_parquet(source, location)
        names = parquet.schema_arrow.names
        _record(dict.fromkeys(names), column, location)  # names a missing column, even if there are no rows
        columns = [name for name in names if name in (column, *_DOCUMENT_COLUMNS)]
        group_start = 0
        for group in range(parquet.num_row_groups):
            rows = parquet.metadata.row_group(group).num_rows
            wanted = range(max(start - group_start, 0), rows if end is None else min(end - group_start, rows))
            if wanted:
                yield from (_record(row, column, location) for row in _rows_of_group(parquet, group, columns, wanted))
            group_start += rows


def _rows_of_group(parquet: pq.ParquetFile, group: int, columns: list[str], wanted: range) -> Iterator[dict[str, Any]]:
    """Yield some rows of a row group, counted from its start, without holding the whole group."""
    batch_start = 0
    for batch in parquet.iter_batches(1024, [group], columns, use_threads=False):
        yield from batch[max(wanted.start - batch_start, 0) : wanted.stop - batch_start].to_pylist()
        batch_start += len(batch)
        if batch_start >= wanted.stop:
            return


def _open_parquet(source: object, location: str) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(source)
    except pa.ArrowInvalid as error:
        raise PolysparkError(f"{location}: the file is cut off, or is no Parquet file") from error


def _record(row: Mapping[str, Any], column: str, location: str) -> Record:
    """Return a row's text, and its document: the first of `id` and `url` that it has."""
    if column not in row:
        raise PolysparkError(f"{location}: a record has no {column!r}, the text_column{did_you_mean(column, row)}")
    if not isinstance(row[column], str | None):
        raise PolysparkError(f"{location}: the text_column {column!r} holds {type(row[column]).__name__}, not text")
    document = next((str(row[name]) for name in _DOCUMENT_COLUMNS if row.get(name) is not None), "")
    # JSON can hold half a character, which UTF-8 cannot.
    return (row[column] or "").encode(errors="replace").decode(), document
