"""Find the senses of verbs in very large corpora and group them into semantic classes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from polyspark.errors import PolysparkError

if TYPE_CHECKING:
    from polyspark.run import Run

__version__ = "0.1.0"
__all__ = ["PolysparkError", "find_senses", "open_run"]


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open the results last published in a run's output folder."""
    from polyspark.run import Run  # here, so that `polyspark --help` need not load pyarrow

    return Run(os.fspath(path))


def find_senses(
    sentences: Iterable[str],
    words: str | Iterable[str],
    *,
    pos: str = "verb",
    output: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Tag raw sentences with spaCy, and find the senses of the words in them.

    `settings` are a config's keys, such as `language="de"` or `sample={"per_target": 50}`; `corpus` holds a corpus's.
    Without an `output` the run is kept in a temporary folder for as long as the result is.
    """
    from polyspark.pipeline.find_senses import run_on_sentences

    targets = {"words": [words] if isinstance(words, str) else list(words), "pos": pos}
    return run_on_sentences(sentences, targets, None if output is None else os.fspath(output), settings)
