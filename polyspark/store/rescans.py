"""The user's word that a corpus file has changed, although its name, size and time have not."""

import uuid
from collections.abc import Iterable

from pydantic import RootModel

from polyspark.errors import PolysparkError, StoredFileError
from polyspark.store.folder import RunFolder

_NAME = "rescans.json"


class _Editions(RootModel[dict[str, str]]):
    """A random name for the present content of each such file, by the fingerprint of its name, size and time."""


def read_editions(folder: RunFolder) -> dict[str, str]:
    """Return the edition of each file that the user has asked to be scanned again."""
    try:
        editions = folder.read_record(_NAME, _Editions)
    except StoredFileError as error:
        raise PolysparkError(
            f"{folder.location}/{_NAME}: the file is damaged; delete it, and give --rescan for the same files again"
        ) from error
    return editions.root if editions else {}


def add_editions(folder: RunFolder, stamps: Iterable[str]) -> None:
    """Give each of the files a new edition, so that nothing that was made from it is used again."""
    folder.write_record(_NAME, _Editions(read_editions(folder) | dict.fromkeys(stamps, uuid.uuid4().hex)))
