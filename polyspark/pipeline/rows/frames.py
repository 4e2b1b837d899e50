"""The few things that are asked of a user's table, alike for pandas, Polars and Arrow. None of them is imported."""

from typing import Any

import pyarrow as pa

from polyspark.errors import PolysparkError
from polyspark.senses.spans import plain_list
from polyspark.store.metadata import free_name


def as_frame(data: Any) -> Any | None:
    """Return a table as one that can be indexed by row, or None for what is a single column."""
    if isinstance(data, dict):
        data = _from_columns(data)
    elif isinstance(data, pa.RecordBatch):
        data = pa.table(data)
    elif _library(data) == "polars" and hasattr(data, "collect"):
        data = data.collect()
    is_frame = _library(data) in ("pandas", "polars", "pyarrow") and hasattr(type(data), "columns")
    return data if is_frame else None


def _from_columns(columns: dict[str, Any]) -> pa.Table:
    try:
        return pa.table({name: plain_list(values, f"the column {name!r}") for name, values in columns.items()})
    except (pa.ArrowException, TypeError) as error:
        raise PolysparkError(f"the dictionary is no table, with a list of one kind for each column: {error}") from error


def _library(data: Any) -> str:
    libraries = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((name for name in libraries if name in ("pandas", "polars", "pyarrow")), "")


def columns_of(frame: Any) -> dict[str, list[Any]]:
    """Return each column's values, by its name."""
    names = frame.column_names if _library(frame) == "pyarrow" else list(frame.columns)
    if len(set(names)) < len(names):
        raise PolysparkError(f"two of the table's columns have the same name: {names}")
    return {str(name): plain_list(frame[name], f"the column {name!r}") for name in names}


def with_columns(frame: Any, rows: list[int], added: pa.Table) -> Any:
    """Return some rows of a table, in a table of the same kind, with further columns. None is replaced."""
    library = _library(frame)
    own_names = frame.column_names if library == "pyarrow" else list(frame.columns)
    columns = {free_name(name, own_names): added[name] for name in added.column_names}
    if library == "pandas":
        return frame.iloc[rows].assign(**{name: column.to_pylist() for name, column in columns.items()})
    if library == "polars":
        return frame[rows].hstack(type(frame)(pa.table(columns)))
    result = frame.take(pa.array(rows, pa.int64()))
    for name, column in columns.items():
        result = result.append_column(name, column)
    return result
