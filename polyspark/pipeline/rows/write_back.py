"""Writes a concordance again, with each row's sense in a new column."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from polyspark.corpus.listing import CorpusFile, list_files, with_targets
from polyspark.errors import PolysparkError
from polyspark.export.formats import without_formulas
from polyspark.io.files import absolute, parse_uri
from polyspark.io.sheets import Sheet, is_workbook, open_workbook
from polyspark.io.whole_files import drafted
from polyspark.pipeline.rows.senses import concordance_uses, senses_of
from polyspark.pipeline.tagging.stage import config_for
from polyspark.run import Run
from polyspark.store.metadata import free_name
from polyspark.store.skipped import Skipped

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

NewCells = dict[int, list[Any]]  # by row, from 0


class WrittenBack(NamedTuple):
    """What was written of a concordance."""

    path: Path
    uses: int
    skipped: Skipped


def check_output(output: str) -> Path:
    """Return the path of a table that is to be written. Refuse one that exists, as it may hold a user's work."""
    if parse_uri(absolute(output)) or not output.lower().endswith(TABLE_SUFFIXES):
        raise PolysparkError(f"{output}: the table must be a {', '.join(TABLE_SUFFIXES)} file on this machine")
    if os.path.lexists(absolute(output)):
        raise PolysparkError(f"{output}: the file exists; choose another name, or remove it")
    return Path(absolute(output))


def write_back(
    run: Run,
    corpus: str,
    output: str,
    model: str | None = None,
    layer: int | None = None,
    overrides: Sequence[str] = (),
) -> WrittenBack:
    """Write a concordance, named as `tag` names a corpus, with all its rows and columns and the senses after them."""
    check_output(output)
    is_own = any(corpus == each["name"] for each in run.manifest.settings["corpora"])
    config = config_for(run, corpus, overrides if is_own else ("corpus.format=concordance", *overrides))
    files = with_targets(list_files(config)[0], run.sample.counts)
    if len(files) > 1 or not files[0].format.needs_targets:
        raise PolysparkError(f"{corpus}: only a single concordance can be written as a table; use --format parquet")

    skipped = Skipped()
    sheet, uses = concordance_uses(files[0], skipped)
    senses = senses_of(run, uses, model, layer)
    cells = {use.row: list(map(_rounded, row.values())) for use, row in zip(uses, senses.to_pylist(), strict=True)}
    if sheet.header is not None:
        cells[sheet.header] = [free_name(name, sheet.rows[sheet.header]) for name in senses.column_names]
    if is_workbook(output):
        content = _as_workbook(files[0], sheet, cells)
    else:
        content = _as_csv(sheet, cells, _separator(sheet, output))
    path = check_output(output)  # picking senses gives a file time to appear
    with drafted(path) as stream:
        stream.write(content)
    return WrittenBack(path, len(uses), skipped)


def _rounded(value: Any) -> Any:
    return round(value, 3) if isinstance(value, float) else value


def _width(sheet: Sheet) -> int:
    return max(map(len, sheet.rows), default=0)


def _separator(sheet: Sheet, output: str) -> str:
    """Return a tab for TSV. For CSV, return the file's own separator, which suits its user's spreadsheet."""
    if output.lower().endswith(".tsv"):
        return "\t"
    return "," if sheet.separator == "\t" else sheet.separator


def _as_csv(sheet: Sheet, cells: NewCells, separator: str) -> bytes:
    rows, width = [], _width(sheet)
    for number, row in enumerate(sheet.rows):
        added = ["" if value is None else str(value) for value in cells.get(number, ())]
        rows.append([*row, *[""] * (width - len(row)), *added] if added else row)
    lists = pa.array(rows, pa.list_(pa.string()))
    guarded = pa.ListArray.from_arrays(lists.offsets, without_formulas(lists.values))
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(guarded.to_pylist())
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel reads it in the system's code page


def _as_workbook(file: CorpusFile, sheet: Sheet, cells: NewCells) -> bytes:
    """Return the file's own workbook with the new cells, or else a new one with all the rows."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook = Workbook() if sheet.name is None else open_workbook(file.location, read_only=False)
    worksheet = workbook.worksheets[0] if sheet.name is None else workbook[sheet.name]

    def put(number: int, first_column: int, values: list[Any]) -> None:
        for column, value in enumerate(values, first_column + 1):
            if isinstance(value, str) and value:
                cell = worksheet.cell(number + 1, column, ILLEGAL_CHARACTERS_RE.sub(" ", value))
                cell.data_type = "s"  # or one that starts with = would be a formula
            elif isinstance(value, float):
                worksheet.cell(number + 1, column, value)

    if sheet.name is None:
        for number, row in enumerate(sheet.rows):
            put(number, 0, row)
    width = _width(sheet)
    for number, values in cells.items():
        put(number, width, values)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()
