"""Find the senses of verbs in very large corpora and group them into semantic classes."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from polyspark.errors import PolysparkError

if TYPE_CHECKING:
    from polyspark.run import Run

__version__ = "0.1.0"
__all__ = ["PolysparkError", "open_run"]


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open the results last published in a run's output folder."""
    from polyspark.run import Run  # here, so that `polyspark --help` need not load pyarrow

    return Run(os.fspath(path))
