"""Cuts raw text, plain or in a column of JSON Lines or Parquet, into passages for the tagger."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from polyspark.corpus.formats.base import SENTENCE_LIMIT
from polyspark.errors import PolysparkError, did_you_mean
from polyspark.io.files import open_bytes

_LONGEST_PASSAGE = 10_000  # characters; the tagger's memory grows with a batch's text
_DOCUMENT_COLUMNS = ("id", "url")
_LINE = rb"\r\n|\n|\r(?=[^\n])"
# Wrapped prose goes on across a line break, unless a blank line follows or the line ends as a sentence does.
_PASSAGE = rb"""(?:[.!?]["')]{0,3}|\n)[ \t]{0,80}\r?\n"""

Passage = tuple[str, str]  # its text and its document


class Layout(NamedTuple):
    """How the records of a file that is not Parquet are written."""

    is_json: bool
    boundary: re.Pattern[bytes]  # a record ends with each match


def is_parquet(name: str) -> bool:
    """Return whether a file is named as Parquet is."""
    return ".parquet" in _last_suffixes(name)


def layout_of(name: str, *, lines: bool) -> Layout:
    """Return the layout that a file's name suggests. With `lines`, each line of plain text is a record."""
    is_json = bool(_last_suffixes(name) & {".jsonl", ".ndjson", ".json"})
    return Layout(is_json, re.compile(_LINE if is_json or lines else _PASSAGE))


def _last_suffixes(name: str) -> set[str]:
    return {suffix.lower() for suffix in PurePosixPath(name).suffixes[-2:]}


def passages(records: Iterable[Passage], *, lines: bool) -> Iterator[Passage]:
    """Yield the records' texts, cut where a sentence must end, with single spaces for all white space."""
    ends = re.compile(f"({(_LINE if lines else _PASSAGE).decode()})")
    for text, document in records:
        pieces = ends.split(unicodedata.normalize("NFC", text))  # each passage is followed by its end
        for start in range(0, len(pieces), 2):
            passage = " ".join("".join(pieces[start : start + 2]).split())
            for part in _shortened(passage):
                yield part, " ".join(document.split())


def _shortened(passage: str) -> Iterator[str]:
    """Yield a passage in parts that are short enough for the tagger."""
    start = 0
    while len(passage) - start > _LONGEST_PASSAGE:
        cut = _best_cut(passage, start, start + _LONGEST_PASSAGE)
        yield passage[start:cut].rstrip()
        start = cut
    if passage[start:]:
        yield passage[start:]


def _best_cut(passage: str, start: int, stop: int) -> int:
    """Return the last likely end of a sentence before `stop`, or else of a word, or else `stop` itself."""
    for mark in (". ", " "):
        at = passage.rfind(mark, start, stop)
        if at > start:
            return at + len(mark)
    return stop


def stream_records(chunks: Iterable[bytes], layout: Layout, column: str, location: str) -> Iterator[Passage]:
    """Yield the records of plain text or JSON Lines."""
    for content in _whole_records(chunks, layout, location):
        if not layout.is_json:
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
    """Yield the chunks again, cut only where a record ends."""
    rest = b""
    for chunk in chunks:
        rest += chunk
        end = max((match.end() for match in layout.boundary.finditer(rest)), default=0)
        yield rest[:end]
        rest = rest[end:]
        if len(rest) > SENTENCE_LIMIT:
            raise PolysparkError(
                f"{location}: no line or paragraph ends within {SENTENCE_LIMIT >> 20} MB; "
                "if each line is a text of its own, set `lines: true`"
            )
    yield rest


def parquet_size(location: str) -> tuple[int, int]:
    """Return a Parquet file's number of rows, and of bytes when they are unpacked."""
    with open_bytes(location) as source:
        about = _open_parquet(source, location).metadata
    return about.num_rows, sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))


def parquet_records(location: str, column: str, start: int, end: int | None) -> Iterator[Passage]:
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


def _record(row: Mapping[str, Any], column: str, location: str) -> Passage:
    """Return a row's text, and its document: the first of `id` and `url` that it has."""
    if column not in row:
        raise PolysparkError(f"{location}: a record has no {column!r}, the text_column{did_you_mean(column, row)}")
    if not isinstance(row[column], str | None):
        raise PolysparkError(f"{location}: the text_column {column!r} holds {type(row[column]).__name__}, not text")
    document = next((str(row[name]) for name in _DOCUMENT_COLUMNS if row.get(name) is not None), "")
    # JSON can hold half a character, which UTF-8 cannot.
    return (row[column] or "").encode(errors="replace").decode(), document
