"""Remembers what `tag` wrote in a folder, so that it replaces only its own, untouched output for the same corpus."""

import hashlib
from collections.abc import Sequence

from pydantic import BaseModel

from polyspark.corpus.listing import CorpusFile
from polyspark.errors import PolysparkError, without_credentials
from polyspark.io.files import exists, open_stored_bytes, stat, walk
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder

STATE = ".polyspark-tag"


class Entry(BaseModel):
    """A record that a file is polyspark's own, and of what it was made from. The first release wrote only the key."""

    key: str  # of the senses and the sources; empty while the file is being replaced
    name: str | None = None
    corpus: str | None = None  # its path
    is_whole_corpus: bool = False  # and not one of its files
    sources: dict[str, str] = {}  # the stamp of each corpus file, by its location
    digests: list[str] = []  # of the content; while it is being replaced, of both the old and the new

    @classmethod
    def of(cls, key: str, name: str, files: Sequence[CorpusFile], *, is_whole_corpus: bool) -> "Entry":
        """Return the entry of an output that is made from these files of one corpus."""
        sources = {file.identity: file.stamp for file in files}
        corpus = without_credentials(files[0].corpus.path)
        return cls(key=key, name=name, corpus=corpus, is_whole_corpus=is_whole_corpus, sources=sources)

    def is_of_same_corpus(self, other: "Entry") -> bool:
        """Return whether `other` has the same path, covers the same files, or is these very files in a new place."""
        has_same_path = self.corpus in (None, other.corpus)
        is_covered = self.sources.keys() <= other.sources.keys()
        if has_same_path or is_covered:
            return True
        has_same_contents = set(self.sources.values()) <= set(other.sources.values())
        return has_same_contents and not any(map(exists, self.sources))


class Ledger:
    """The entries of one output folder, in a hidden folder within it."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def entries(self) -> list[Entry]:
        """Return all entries."""
        return self._folder.markers(STATE, Entry)

    def is_done(self, wanted: Entry) -> bool:
        """Return whether the file is there and up to date. Raise an error if it is out of date and must be kept."""
        assert wanted.name is not None
        location = f"{self._folder.location}/{wanted.name}"
        entry = self._read(wanted.name)
        if not self._folder.exists(wanted.name):
            return False
        if entry is None:
            raise PolysparkError(f"{location}: exists, and `polyspark tag` did not write it; choose another name")
        if not entry.is_of_same_corpus(wanted):
            raise PolysparkError(
                f"{location}: holds the tags of another corpus, {entry.corpus}; choose another --output, or delete it"
            )
        if entry.key != wanted.key and self.was_edited(wanted.name):
            raise PolysparkError(
                f"{location}: has been changed since `polyspark tag` wrote it, and would lose those changes; "
                "move it away, or choose another --output"
            )
        return entry.key == wanted.key

    def was_edited(self, name: str) -> bool:
        """Return whether one of polyspark's own files is no longer as it was written."""
        entry = self._read(name)
        if entry and entry.digests:
            return self.digest(name) not in entry.digests
        # An entry without a digest was written just after its file.
        file, marker = (stat(f"{self._folder.location}/{each}") for each in (name, _marker(name)))
        return bool(entry and entry.key) and file.mtime_ns > marker.mtime_ns

    def digest(self, name: str) -> str:
        """Return the SHA-256 of a file as it is stored."""
        with open_stored_bytes(f"{self._folder.location}/{name}") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]

    def record(self, entry: Entry) -> None:
        """Write an entry."""
        assert entry.name is not None
        self._folder.write_record(_marker(entry.name), entry)

    def bring_up_to_date(self, wanted: Entry) -> None:
        """Note where the sources of an unchanged file now lie."""
        assert wanted.name is not None
        entry = self._read(wanted.name)
        if entry and (entry.corpus, entry.sources) != (wanted.corpus, wanted.sources):
            digests = entry.digests or ["edited" if self.was_edited(wanted.name) else self.digest(wanted.name)]
            self.record(wanted.model_copy(update={"digests": digests}))

    def remove(self, name: str) -> None:
        """Delete a file and its entry."""
        if self._folder.exists(name):
            self._folder.delete(name)
        self._folder.delete(_marker(name))

    def of_unknown_source(self) -> list[str]:
        """Return the files that the first release wrote, whose entries name neither them nor their corpus."""
        if all(entry.name for entry in self.entries()):
            return []
        files = [name for name, info in walk(self._folder.location, recursive=True).items() if info.is_file]
        return [name for name in files if (entry := self._read(name)) and entry.name is None]

    def _read(self, name: str) -> Entry | None:
        return self._folder.read_intact(_marker(name), Entry)


def _marker(name: str) -> str:
    return f"{STATE}/{fingerprint(name)}.json"
