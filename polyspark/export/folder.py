"""Chooses the files of an export, and writes all of them or none."""

import os
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from polyspark.errors import PolysparkError
from polyspark.export.choices import Format, Table
from polyspark.export.formats import WRITERS, Writer
from polyspark.export.tables import classes, concordances, senses
from polyspark.io.files import named_errors
from polyspark.io.whole_files import drafted, local_folder
from polyspark.progress import Progress, silent
from polyspark.run import Run
from polyspark.store.records import Inventory

_READERS = {Table.SENSES: senses, Table.CLASSES: classes, Table.CONCORDANCES: concordances}
_SPREADSHEET_ROWS = 1_048_575  # Excel's and LibreOffice's, less the header


class Export(NamedTuple):
    inventory: Inventory
    rows: dict[Path, int]
    notes: list[str]


def export_run(
    run: Run,
    output: str | None = None,
    *,
    model: str | None = None,
    layer: int | None = None,
    tables: Collection[Table] = (),
    formats: Collection[Format] = (),
    overwrite: bool = False,
    progress: Progress = silent,
) -> Export:
    """By default every table that the run has, in every format that can hold it."""
    inventory = run.inventory(model, layer)
    folder = local_folder(_default_output(run, inventory) if output is None else output)
    files = {table: _files(folder, table, formats) for table in tables or Table}
    if unfit := [table for table in tables if not files[table]]:
        raise PolysparkError(f"word2vec files hold only senses; export {unfit[0]} as csv or jsonl")

    notes = []
    if not tables and files[Table.CLASSES] and not _has_classes(run, inventory):
        notes.append(f"No classes: `polyspark evaluate` has not formed them for {inventory.model}.")
        del files[Table.CLASSES]
    sources = {table: _READERS[table](run, inventory) for table in files if files[table]}
    rows = {path: source.total for table, source in sources.items() for path in files[table]}
    _check_vacant(rows, overwrite)

    with ExitStack() as drafts:
        streams = {path: drafts.enter_context(drafted(path)) for path in rows}
        for table, source in sources.items():
            advance = progress(f"Exporting {table}", source.total, "rows")
            for number, part in enumerate(source.parts):
                for path, writer in files[table].items():
                    with named_errors(str(path)):
                        if number == 0:
                            streams[path].write(writer.header(part.schema, source.total))
                        writer.write(part, streams[path])
                advance(len(part))
        _check_vacant(rows, overwrite)  # a long export gives a file time to appear

    too_long = [path.name for path, count in rows.items() if path.suffix == ".csv" and count > _SPREADSHEET_ROWS]
    notes += [f"A spreadsheet shows only the first {_SPREADSHEET_ROWS:,} rows of {name}." for name in too_long]
    return Export(inventory, rows, notes)


def _default_output(run: Run, inventory: Inventory) -> str:
    layer = "" if inventory.layer is None else f"-layer{inventory.layer}"
    return f"exports/{run.folder.name}-{inventory.model}{layer}"


def _files(folder: Path, table: Table, formats: Collection[Format]) -> dict[Path, Writer]:
    writers = [WRITERS[each] for each in formats or Format]
    return {folder / f"{table}.{each.suffix}": each for each in writers if table == "senses" or not each.needs_vectors}


def _has_classes(run: Run, inventory: Inventory) -> bool:
    """A baseline that the config does not list has senses, but no classes."""
    return "evaluate" in run.manifest.stages and any(each.model == inventory.model for each in run.evaluation.classings)


def _check_vacant(paths: Iterable[Path], overwrite: bool) -> None:
    for path in filter(os.path.lexists, paths):
        if path.is_dir():
            raise PolysparkError(f"{path}: a folder is in the way; choose another --output")
        if not overwrite:
            raise PolysparkError(f"{path}: the file exists; choose another --output, or replace it with --overwrite")
