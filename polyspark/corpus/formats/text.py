"""Raw text, plain or in a column of JSON Lines or Parquet, as passages for the tagger."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from polyspark.errors import PolysparkError, did_you_mean
from polyspark.io.files import open_bytes

RECORD_LIMIT = 16 << 20
_LONGEST_PASSAGE = 10_000  # characters; the tagger's memory grows with a batch's text
_DOCUMENT_COLUMNS = ("id", "url")
_LINE = rb"\r\n|\n|\r(?=[^\n])"
# Wrapped prose goes on across a line break, unless a blank line follows or the line ends as a sentence does.
_PASSAGE = rb"""(?:[.!?]["')]{0,3}|\n)[ \t]{0,80}\r?\n"""

Passage = tuple[str, str]  # its text and its document


class Layout(NamedTuple):
    kind: Literal["plain", "jsonl", "parquet"]
    boundary: re.Pattern[bytes] | None  # a record ends with each match


def layout_of(name: str, *, lines: bool) -> Layout:
    suffixes = {suffix.lower() for suffix in PurePosixPath(name).suffixes[-2:]}
    if ".parquet" in suffixes:
        return Layout("parquet", None)
    if suffixes & {".jsonl", ".ndjson", ".json"}:
        return Layout("jsonl", re.compile(_LINE))
    return Layout("plain", re.compile(_LINE if lines else _PASSAGE))


def passages(records: Iterable[Passage], *, lines: bool) -> Iterator[Passage]:
    ends = re.compile(f"({(_LINE if lines else _PASSAGE).decode()})")
    for text, document in records:
        pieces = ends.split(unicodedata.normalize("NFC", text))
        for start in range(0, len(pieces), 2):
            passage = " ".join("".join(pieces[start : start + 2]).split())
            yield from ((part, " ".join(document.split())) for part in _shortened(passage))


def _shortened(passage: str) -> Iterator[str]:
    """Cut, where it must be, after the last likely end of a sentence."""
    start = 0
    while len(passage) - start > _LONGEST_PASSAGE:
        stop = start + _LONGEST_PASSAGE
        cut = next((at + len(mark) for mark in (". ", " ") if (at := passage.rfind(mark, start, stop)) > start), stop)
        yield passage[start:cut].rstrip()
        start = cut
    if passage[start:]:
        yield passage[start:]


def stream_records(chunks: Iterable[bytes], layout: Layout, column: str, location: str) -> Iterator[Passage]:
    """Of plain text or JSON Lines."""
    for content in _whole_records(chunks, layout, location):
        if layout.kind == "plain":
            yield content.decode(), ""
            continue
        for line in filter(bytes.strip, content.split(b"\n")):
            try:
                row = json.loads(line, strict=False)
            except RecursionError as error:
                raise PolysparkError(f"{location}: a record is nested deeper than Python's limit") from error
            except ValueError as error:
                excerpt = line[:60].decode(errors="replace")
                raise PolysparkError(f"{location}: not JSON Lines, a whole object on each line: {excerpt!r}") from error
            yield _record(row if isinstance(row, dict) else {}, column, location)


def _whole_records(chunks: Iterable[bytes], layout: Layout, location: str) -> Iterator[bytes]:
    assert layout.boundary is not None
    rest = b""
    for chunk in chunks:
        rest += chunk
        end = max((match.end() for match in layout.boundary.finditer(rest)), default=0)
        yield rest[:end]
        rest = rest[end:]
        if len(rest) > RECORD_LIMIT:
            raise PolysparkError(
                f"{location}: no line or paragraph ends within {RECORD_LIMIT >> 20} MB; "
                "if each line is a text of its own, set `lines: true`"
            )
    yield rest


def parquet_size(location: str) -> tuple[int, int]:
    """Its rows, and its bytes when they are unpacked."""
    with open_bytes(location) as source:
        about = _open_parquet(source, location).metadata
    return about.num_rows, sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))


def parquet_records(location: str, column: str, start: int, end: int | None) -> Iterator[Passage]:
    """Of the rows from `start` to `end`."""
    with open_bytes(location) as source:
        parquet, first = _open_parquet(source, location), 0
        names = parquet.schema_arrow.names
        _record(dict.fromkeys(names), column, location)
        columns = [name for name in names if name in (column, *_DOCUMENT_COLUMNS)]
        for group in range(parquet.num_row_groups):
            last = first + parquet.metadata.row_group(group).num_rows
            wanted = range(max(start, first), last if end is None else min(end, last))
            for batch in parquet.iter_batches(1024, [group], columns, use_threads=False) if wanted else ():
                rows = batch[max(wanted.start - first, 0) : max(wanted.stop - first, 0)].to_pylist()
                yield from (_record(row, column, location) for row in rows)
                first += len(batch)
                if first >= wanted.stop:
                    break
            first = last


def _open_parquet(source: object, location: str) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(source)
    except pa.ArrowInvalid as error:
        raise PolysparkError(f"{location}: the file is cut off, or is no Parquet file") from error


def _record(row: Mapping[str, Any], column: str, location: str) -> Passage:
    if column not in row:
        raise PolysparkError(f"{location}: a record has no {column!r}, the text_column{did_you_mean(column, row)}")
    if not isinstance(row[column], str | None):
        raise PolysparkError(f"{location}: the text_column {column!r} holds {type(row[column]).__name__}, not text")
    document = next((str(row[name]) for name in _DOCUMENT_COLUMNS if row.get(name) is not None), "")
    # JSON can hold half a character, which UTF-8 cannot.
    return (row[column] or "").encode(errors="replace").decode(), document
