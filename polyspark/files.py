"""Opening, listing and naming files, on disk or behind a URI."""

import lzma
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import smart_open
from isal import igzip
from isal.igzip_lib import IsalError
from pyarrow import fs

from polyspark.errors import PolysparkError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def locate(location: str) -> tuple[fs.FileSystem, str]:
    if "://" not in location:
        return fs.LocalFileSystem(), location
    try:
        return tuple(fs.FileSystem.from_uri(location))
    except (OSError, ValueError) as error:
        raise PolysparkError(f"{location}: {error}") from error


def stat(location: str) -> fs.FileInfo:
    filesystem, path = locate(location)
    info = filesystem.get_file_info(path)
    if info.type == fs.FileType.NotFound:
        raise PolysparkError(f"{location}: no such file or folder")
    return info


def list_folder(location: str) -> list[str]:
    """The files directly in it; none if it is a file."""
    if stat(location).is_file:
        return []
    filesystem, path = locate(location)
    entries = filesystem.get_file_info(fs.FileSelector(path))
    return sorted(f"{location.rstrip('/')}/{entry.base_name}" for entry in entries if entry.is_file)


@contextmanager
def open_bytes(location: str) -> Iterator[IO[bytes]]:
    """Decompressed by suffix. Whatever goes wrong while reading is reported under the file's name."""
    gzipped = location.lower().endswith(".gz")
    try:
        with smart_open.open(location, "rb", compression="disable" if gzipped else "infer_from_extension") as raw:
            yield igzip.open(raw) if gzipped else raw  # isal inflates about three times as fast as zlib
    except EOFError as error:
        raise PolysparkError(f"{location}: the file is cut off: its compressed data ends early") from error
    except (OSError, IsalError, lzma.LZMAError, ZstdError, ImportError) as error:  # type: ignore[misc]
        cause = getattr(error, "strerror", None) or error
        raise PolysparkError(f"{location}: cannot read the file: {cause}") from error


def read_lines(location: str) -> list[str]:
    """A small UTF-8 file, such as a list of words."""
    with open_bytes(location) as stream:
        content = stream.read()
    try:
        return content.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise PolysparkError(f"{location}: byte {error.start} is not UTF-8; save the file as UTF-8") from error
