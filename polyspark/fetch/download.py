"""Brings a data set's files into the data folder."""

import hashlib
import re
import time
from collections.abc import Collection, Iterator
from http import HTTPStatus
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
_ASK_AGAIN = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_ADDRESS = re.compile(r"https?://[^\s/@?#]+(/[^\s?#@]*)?")


class _BadFileError(PolysparkError):
    """A failure of one file on a server that works, so that the other files are still worth a try."""


def fetch_data(names: Collection[str], output: str, *, source: str = GITHUB, dry_run: bool = False) -> Iterator[str]:
    """Fetch data sets, and yield the lines to show meanwhile: each set's licence, then what became of its files."""
    data_sets = choose(names)
    root = local_folder(output)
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
    """Download one of a set's files unless it is there already, and return what became of it."""

    def is_genuine(content: bytes) -> bool:
        known_sum = data.sha256.get(path)
        return known_sum is None or known_sum == hashlib.sha256(content).hexdigest()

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
    """Return a file's content. After a failure that may pass, wait and try again."""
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
    """Ask for a file once. A `_BadFileError` says that asking again would not help."""
    try:
        with urlopen(url, timeout=_SILENCE_SECONDS) as response:
            content: bytes = response.read()  # an error if it is shorter than announced
    except HTTPError as error:
        error.close()
        may_pass = error.code >= HTTPStatus.INTERNAL_SERVER_ERROR or error.code in _ASK_AGAIN
        if not may_pass:
            raise _BadFileError(f"{url}: {error}") from error
        raise
    if not content:
        raise _BadFileError(f"{url}: the answer is empty, not the file")
    # A proxy's or a hotel's login page comes with status 200, and once saved would never be fetched again.
    if response.headers.get_content_type() == "text/html":
        raise _BadFileError(f"{url}: the answer is a web page, not the file")
    return content
