"""Brings a data set's files into the data folder."""

import hashlib
import re
import time
from collections.abc import Collection, Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

from polyspark.errors import PolysparkError
from polyspark.fetch.catalogue import GITHUB, DataSet, choose
from polyspark.io.files import named_errors
from polyspark.io.whole_files import drafted, local_folder

_PAUSES = (1.0, 4.0)  # seconds, before each further attempt
_SILENCE_SECONDS = 30
_ADDRESS = re.compile(r"https?://[^\s/@?#]+(/[^\s?#@]*)?")


class _BadFileError(PolysparkError):
    """The server works, but not for this file, so the others are still worth a try."""


def fetch_data(names: Collection[str], output: str, *, source: str = GITHUB, dry_run: bool = False) -> Iterator[str]:
    """Yields the lines to show as it goes: each set's licence, and then what became of its files."""
    data_sets, root = choose(names), local_folder(output)
    if not (source.isascii() and _ADDRESS.fullmatch(source)):
        raise PolysparkError(f"{source}: the source must be a plain http:// or https:// address, without a login")
    failures = []
    for name, data in data_sets.items():
        yield f"{name}: {data.title} ({data.credit})"
        yield f"  From: github.com/{data.repository}, commit {data.commit[:12]}"
        yield f"  Licence: {data.terms}"
        for path in data.paths:
            local = Path(data.folder, Path(path).name)
            try:
                outcome = _fetch_file(data, path, root / local, source, dry_run)
            except _BadFileError as error:
                failures.append(str(error))
                outcome = "failed"
            yield f"  {Path(output, local)}: {outcome}"
    if failures:
        raise PolysparkError("\n  ".join([f"{len(failures)} file(s) could not be fetched:", *failures]))


def _fetch_file(data: DataSet, path: str, file: Path, source: str, dry_run: bool) -> str:
    def is_genuine(content: bytes) -> bool:
        return data.sha256.get(path) in (None, hashlib.sha256(content).hexdigest())

    with named_errors(str(file)):
        if file.exists():
            return "already there" if is_genuine(file.read_bytes()) else "kept, though it differs from the makers' file"
    if dry_run:
        return "would be fetched"
    url = f"{source.rstrip('/')}/{data.repository}/{data.commit}/{quote(path)}"
    content = _download(url)
    if not is_genuine(content):
        raise _BadFileError(f"{url}: not the makers' file: its SHA-256 differs")
    with drafted(file) as stream:
        stream.write(content)
    return f"fetched, {len(content) / 1e3:,.0f} kB"


def _download(url: str) -> bytes:
    pauses = list(_PAUSES)
    while True:
        try:
            return _request(url)
        except (OSError, HTTPException, ValueError) as error:
            if not pauses:
                cause = error if isinstance(error, HTTPError) else getattr(error, "reason", error)
                raise PolysparkError(
                    f"{url}: {len(_PAUSES) + 1} attempts failed, the last with: {cause}; "
                    "run the command again to get the rest, or name a mirror with --source"
                ) from error
            time.sleep(pauses.pop(0))


def _request(url: str) -> bytes:
    try:
        with urlopen(url, timeout=_SILENCE_SECONDS) as response:
            content: bytes = response.read()  # an error if it is shorter than announced
    except HTTPError as error:
        error.close()
        if error.code < 500 and error.code not in (408, 429):
            raise _BadFileError(f"{url}: {error}") from error
        raise
    # A proxy's or a hotel's login page comes with status 200, and once saved would never be fetched again.
    if not content or response.headers.get_content_type() == "text/html":
        raise _BadFileError(f"{url}: the answer is {'a web page' if content else 'empty'}, not the file")
    return content
