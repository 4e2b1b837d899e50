"""Find the senses of verbs in very large corpora and group them into semantic classes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from polyspark.errors import PolysparkError

if TYPE_CHECKING:
    from polyspark.editing.editor import Editor
    from polyspark.pipeline.rows.found import FoundSenses
    from polyspark.run import Run

__version__ = "0.1.0"
__all__ = ["PolysparkError", "edit_run", "find_senses", "open_run"]


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open the results last published in a run's output folder."""
    from polyspark.run import Run  # here, so that `polyspark --help` need not load pyarrow

    return Run(os.fspath(path))


def edit_run(path: str | os.PathLike[str]) -> Editor:
    """Return the editor of a run's senses and classes. Each of its edits is published at once."""
    from polyspark.editing.editor import Editor

    return Editor(os.fspath(path))


def find_senses(
    sentences: Iterable[str | None] | Any,
    words: str | Iterable[str],
    *,
    pos: str = "verb",
    output: str | os.PathLike[str] | None = None,
    text_column: str | None = None,
    **settings: Any,
) -> FoundSenses:
    """Find the senses of some words in sentences, or in a pandas, Polars or Arrow table. `rows()` gives those back.

    Sentences are tagged with spaCy, unless the table is a concordance.
    `settings` are a config's keys, such as `language="de"` or `sample={"per_target": 50}`; `corpus` holds a corpus's.
    Without an `output` the run is kept in a temporary folder for as long as the result is.
    """
    from polyspark.pipeline.find_senses import run_on_sentences
    from polyspark.senses.spans import plain_list

    targets = {"words": [words] if isinstance(words, str) else plain_list(words, "the words"), "pos": pos}
    return run_on_sentences(sentences, targets, None if output is None else os.fspath(output), text_column, settings)
