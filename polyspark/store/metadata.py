"""The stored metadata of contexts: a row for each context that has any, with its keys and values."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from polyspark.store.folder import RunFolder

METADATA = pa.schema({"lemma": pa.string(), "context_id": pa.int64(), "metadata": pa.map_(pa.string(), pa.string())})


def read_metadata(folder: RunFolder, names: Iterable[str]) -> pa.Table:
    """Return `lemma`, `context_id` and a column of text for each key. A context that lacks a key has null there."""
    stored = pa.concat_tables([METADATA.empty_table(), *map(folder.read_table, names)]).combine_chunks()
    table = stored.drop_columns("metadata")
    keys = [key for chunk in stored["metadata"].chunks for key in chunk.keys.unique().to_pylist()]
    for key in keys:
        values = pc.map_lookup(stored["metadata"], key, "first")
        table = table.append_column(free_name(key, table.column_names), values)
    return table.sort_by([("lemma", "ascending"), ("context_id", "ascending")])


def free_name(name: str, taken: Iterable[object]) -> str:
    """Return a name for a new column: `name`, or else `name_2`, `name_3` and so on."""
    others = {str(each).strip().lower() for each in taken}
    numbered = (f"{name}_{number}" for number in range(2, len(others) + 3))
    return next(each for each in (name, *numbered) if each.lower() not in others)
