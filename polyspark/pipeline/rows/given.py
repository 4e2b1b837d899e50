"""Turns the sentences or the table that `find_senses` is given into a corpus file."""

import csv
import io
import json
import logging
from typing import Any, NamedTuple

import pyarrow as pa

from polyspark.corpus.formats.kwic.columns import marks_words, roles_by_heading
from polyspark.errors import PolysparkError, did_you_mean
from polyspark.io.sheets import heading_key
from polyspark.pipeline.rows.frames import as_frame, columns_of
from polyspark.senses.spans import plain_list

log = logging.getLogger(__name__)


class Given(NamedTuple):
    """What a user has passed: as a table, and as a file with the settings to read it by."""

    frame: Any
    texts: list[str] | None  # of each row; None in a concordance
    content: bytes
    suffix: str
    settings: dict[str, Any]


def take(data: Any, text_column: str | None) -> Given:
    """Return a list of sentences, a table of them or a concordance. A missing sentence is passed over."""
    if isinstance(data, str):
        raise PolysparkError("find_senses takes a list of sentences, not one string")
    frame = as_frame(data)
    if frame is None:
        values = plain_list(data, "the sentences")
        given = _raw_text(None, values)
        return given._replace(frame=pa.table({"text": pa.array(given.texts, pa.string())}))

    columns = columns_of(frame)
    if text_column and heading_key(text_column) not in map(heading_key, columns):
        raise PolysparkError(f"the table has no column {text_column!r}{did_you_mean(text_column, columns)}")
    names = list(columns)
    roles = roles_by_heading(names, text_column or "text")
    rows = [["" if cell is None else _text(str(cell)) for cell in row] for row in zip(*columns.values(), strict=True)]
    if marks_words(roles, rows[:100]):
        content = io.StringIO()
        csv.writer(content, quoting=csv.QUOTE_ALL).writerows([names, *rows])
        settings = {"format": "concordance"} | ({"text_column": text_column} if text_column else {})
        return Given(frame, None, content.getvalue().encode(), ".csv", settings)
    if text_column:
        return _raw_text(frame, next(columns[name] for name in names if heading_key(name) == heading_key(text_column)))
    return _raw_text(frame, columns[names[roles["sentence"]] if "sentence" in roles else _only_text_column(columns)])


def _only_text_column(columns: dict[str, list[Any]]) -> str:
    with_text = [name for name, values in columns.items() if any(isinstance(v, str) and " " in v for v in values)]
    if len(with_text) != 1:
        raise PolysparkError(f"say with text_column= which of the table's columns holds the sentences: {list(columns)}")
    return with_text[0]


def _raw_text(frame: Any, values: list[Any]) -> Given:
    for position, value in enumerate(values):
        if not isinstance(value, str | None):
            raise PolysparkError(f"the sentence at position {position} is no string, but {value!r:.60}")
    if missing := [position for position, value in enumerate(values) if value is None]:
        log.warning("%d missing sentence(s) are passed over, the first at position %d", len(missing), missing[0])
    texts = [_text(value or "") for value in values]
    content = "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts)).encode()
    return Given(frame, texts, content, ".jsonl", {"format": "text"})


def _text(value: str) -> str:
    """Return a string without half characters, which UTF-8 cannot hold."""
    return value.encode(errors="replace").decode()
