"""A table of texts as a spreadsheet holds it, read from CSV, TSV or XLSX with every row and cell in its place."""

import csv
import io
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from polyspark.errors import PolysparkError
from polyspark.io.files import TABLE_BYTES, read_limited, too_large
from polyspark.io.tables import separator_of
from polyspark.io.xml import XmlError, XmlStream

if TYPE_CHECKING:
    from openpyxl import Workbook

TITLE_ROWS = 30  # the most that may stand above a header
_MOST_CELLS = 10_000_000
_SEPARATORS = "\t;,|"
csv.field_size_limit(max(csv.field_size_limit(), 16 << 20))  # a cell may hold a whole document

Row = list[str]
IsHeader = Callable[[Row], bool]


class Sheet(NamedTuple):
    """The rows of a table, with its titles and empty rows."""

    rows: list[Row]
    header: int | None  # the position of that row, if there is one
    separator: str = ","
    name: str | None = None  # of the worksheet, in a workbook


def is_workbook(name: str) -> bool:
    """Return whether a file is named as XLSX is."""
    return name.lower().endswith((".xlsx", ".xlsm"))


def read_sheet(location: str, chunks: Iterable[bytes], is_header: IsHeader) -> Sheet:
    """Return a file's table. `chunks` is the file as UTF-8, and is not read if that is a workbook."""
    if is_workbook(location):
        return _read_workbook(location, is_header)
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > TABLE_BYTES:
            raise too_large(location, TABLE_BYTES)
    text = content.decode()
    separator, first_rows = sniff(text, is_header)
    if text.count(separator) + text.count("\n") > _MOST_CELLS:
        raise _too_many_cells(location)
    # Offsets may count a space at a cell's start, so it is kept unless the header shows that one follows each comma.
    header = find_header(first_rows, is_header)
    is_padded = separator != "\t" and (
        header is None or f"{separator} " in "".join(text.split("\n", header + 1)[header:][:1])
    )
    rows = _split(text, separator, location, is_padded=is_padded)
    return Sheet(rows, find_header(rows, is_header), separator)


def sniff(text: str, is_header: IsHeader) -> tuple[str, list[Row]]:
    """Return a table's separator and its first rows. That under which it has a header comes before the commonest."""
    lines = [line[:10_000] for line in islice(io.StringIO(text[: 1 << 20]), 100)]
    for separator in _SEPARATORS:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        header = find_header(rows, is_header)
        if header is not None and len(rows[header]) > 1:
            return separator, rows
    rows = list(csv.reader(lines))
    separator = "," if find_header(rows, is_header) is not None else separator_of(list(filter(str.strip, lines)))
    return separator, list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def find_header(rows: list[Row], is_header: IsHeader) -> int | None:
    """Return the widest of the first rows that can be the header, as a title may be such a word too."""
    possible = [number for number, row in enumerate(rows[:TITLE_ROWS]) if is_header(row)]
    return max(possible, key=lambda number: sum(map(bool, rows[number])), default=None)


def _split(text: str, separator: str, location: str, *, is_padded: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=is_padded, strict=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        if separator != "\t":
            raise PolysparkError(
                f"{location}: line {reader.line_num} is no valid CSV ({error}); "
                'a cell that holds a quote must stand in quotes, with "" for its own'
            ) from error
    else:
        width = max(map(len, rows), default=0)
        has_swallowed_cells = any("\t" in cell and ("\n" in cell or len(row) < width) for row in rows for cell in row)
        if separator != "\t" or not has_swallowed_cells:
            return rows
    # Concordancers write tabs and no quoting, so a quote there belongs to the text.
    return [line.split("\t") for line in text.removesuffix("\n").split("\n")]


def open_workbook(location: str, *, read_only: bool) -> "Workbook":
    """Open a workbook that is within the limits. With `read_only`, it streams, and a formula gives its value."""
    import openpyxl  # slow to import

    content = io.BytesIO(read_limited(location, TABLE_BYTES))
    try:
        _check_limits(zipfile.ZipFile(content), location)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no text
            return openpyxl.load_workbook(content, read_only=read_only, data_only=read_only)
    except XmlError as error:
        raise PolysparkError(f"{location}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, OSError) as error:
        raise PolysparkError(f"{location}: the file is cut off, has a password, or is no XLSX workbook") from error


def _check_limits(archive: zipfile.ZipFile, location: str) -> None:
    # zipfile inflates no more than an entry declares.
    if sum(entry.file_size for entry in archive.infolist()) > TABLE_BYTES:
        raise too_large(location, TABLE_BYTES)
    for name in archive.namelist():
        if name.endswith((".xml", ".rels")):
            XmlStream().feed(archive.read(name), is_last=True)


def _read_workbook(location: str, is_header: IsHeader) -> Sheet:
    """Return the worksheet that has a header, or else the first that is not empty."""
    sheets, cells = [], 0
    for worksheet in open_workbook(location, read_only=True).worksheets:
        worksheet.reset_dimensions()  # some programs state wrong ones
        rows = []
        for values in worksheet.iter_rows(values_only=True):
            rows.append(["" if value is None else str(value) for value in values])
            cells += len(values) + 1
            if cells > _MOST_CELLS:
                raise _too_many_cells(location)
        if any(map(any, rows)):
            sheets.append(Sheet(rows, find_header(rows, is_header), name=worksheet.title))
    headed = [sheet for sheet in sheets if sheet.header is not None]
    if len(headed) > 1:
        names = ", ".join(repr(sheet.name) for sheet in headed)
        raise PolysparkError(f"{location}: the sheets {names} each hold such a table; save each as a file of its own")
    return next(iter(headed or sheets), Sheet([], None))


def _too_many_cells(location: str) -> PolysparkError:
    return PolysparkError(f"{location}: the table has more cells than the limit of {_MOST_CELLS:,}")


def heading_key(cell: str) -> str:
    """Return a heading without its case, spaces and punctuation, so that `Left context` is `left_context`."""
    return "".join(filter(str.isalnum, cell[:100].lower()))


def data_rows(sheet: Sheet, location: str) -> Iterator[tuple[int, Row]]:
    """Yield the position and the trimmed cells of each row below the header that is not empty.

    Refuse a row that a separator within a cell has made too long, as its cells are in the wrong columns.
    """
    first = 0 if sheet.header is None else sheet.header + 1
    header = [] if sheet.header is None else [cell.strip() for cell in sheet.rows[sheet.header]]
    for number in range(first, len(sheet.rows)):
        cells = [cell.strip() for cell in sheet.rows[number]]
        if header and sheet.name is None and any(cells[len(header) :]):
            raise PolysparkError(
                f"{location}: row {number + 1} has more cells than the header; "
                f"a cell that holds {sheet.separator!r} must stand in quotes"
            )
        if any(cells) and cells != header:  # files that were joined repeat their header
            yield number, cells + [""] * (len(header) - len(cells))
