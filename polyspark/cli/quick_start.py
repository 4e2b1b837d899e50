"""Shortens a command that reads a little and ends, and whose time is mostly that of starting Python's libraries."""

import gc
import os
import sys


class _NoPandas:
    """An import hook that hides pandas, which pyarrow would import just to recognise its types."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def start_quickly() -> None:
    """Spare this process pandas, the threads of OpenBLAS and the garbage collector. Call it before importing NumPy."""
    if "numpy" in sys.modules:  # the command was called from a program, whose process is not ours to change
        return
    sys.meta_path.insert(0, _NoPandas())
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
