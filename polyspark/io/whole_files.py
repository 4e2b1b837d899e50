"""Writes a file on disk so that it appears whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from polyspark.errors import PolysparkError
from polyspark.io.files import absolute, named_errors, parse_uri


def local_folder(location: str) -> Path:
    if parse_uri(absolute(location)):
        raise PolysparkError(f"{location}: the output must be a folder on this machine")
    folder = Path(absolute(location))
    with named_errors(location):
        if folder.exists() and not folder.is_dir():
            raise PolysparkError(f"{location}: is a file, and the output must be a folder")
    return folder


def draft_name() -> str:
    """Hidden, so that a corpus's folder does not take in one that a killed process has left."""
    return f".{uuid.uuid4().hex}.tmp"


@contextmanager
def drafted(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(draft_name())
    with named_errors(str(path)):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())  # or a machine that dies could leave an empty file under the name
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
