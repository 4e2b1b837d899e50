"""Where tagged text goes, and how its parts become whole files."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal import igzip
from pydantic import BaseModel

from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.splits import Split
from polyspark.errors import PolysparkError
from polyspark.files import COMPRESSED
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.tagging.worker import LAST_DOCUMENT, USES, OutputFormat

_STATE = ".polyspark-tag"
_SINGLE_FILES: dict[str, OutputFormat] = {".conllu": "conllu", ".conllu.gz": "conllu", ".parquet": "parquet"}


class _Written(BaseModel):
    """Says that a file is polyspark's own, and from what it was made; `key` is empty while it is being replaced."""

    key: str


class Output:
    """One file for the whole corpus, or a folder with one for each of its files."""

    def __init__(self, location: str, format: OutputFormat | None) -> None:
        named = next((kind for ending, kind in _SINGLE_FILES.items() if location.lower().endswith(ending)), None)
        if named and format not in (None, named):
            raise PolysparkError(f"{location}: the name does not fit the format {format}")
        self.format: OutputFormat = named or format or "conllu"
        folder, _, self._single = location.rpartition("/") if named else (location, "", "")
        self.folder = RunFolder(folder or "/")
        self.state = RunFolder(f"{folder}/{_STATE}/{fingerprint(self._single)}")

    def names(self, files: Sequence[CorpusFile]) -> dict[str, list[CorpusFile]]:
        """Of the files to write. None may be somebody else's."""
        if self._single:
            names = {self._single: list(files)}
        else:
            shortened = [self._short_name(file) for file in files]
            distinct = len(set(shortened)) == len(files)  # a.txt and a.jsonl keep their endings
            names = {
                f"{name if distinct else file.name}.{self.format}": [file]
                for name, file in zip(shortened, files, strict=True)
            }
        for name in names:
            if self.folder.exists(name) and not self.folder.exists(_marker(name)):
                raise PolysparkError(
                    f"{self.folder.location}/{name}: exists, and `polyspark tag` did not write it; choose another name"
                )
        return names

    def parts(self, settings: str) -> RunFolder:
        return RunFolder(f"{self.state.location}/{settings}")

    def is_done(self, name: str, key: str) -> bool:
        return self.folder.read_record(_marker(name), _Written) == _Written(key=key) and self.folder.exists(name)

    def assemble(self, name: str, key: str, parts: RunFolder, splits: Sequence[Split]) -> None:
        self.folder.write_record(_marker(name), _Written(key=""))
        with self.folder.writing(name) as stream:
            if self.format == "parquet":
                _join_parquet(stream, parts, splits)
            else:
                for content in (parts.require(split.key) for split in splits):
                    stream.write(igzip.compress(content) if name.lower().endswith(".gz") else content)
        self.folder.write_record(_marker(name), _Written(key=key))
        parts.map(parts.delete, [split.key for split in splits])

    @staticmethod
    def _short_name(file: CorpusFile) -> str:
        path = PurePosixPath(file.name)
        return str((path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).with_suffix(""))


def _marker(name: str) -> str:
    return f"{_STATE}/{fingerprint(name)}.json"


def _join_parquet(stream: IO[bytes], parts: RunFolder, splits: Sequence[Split]) -> None:
    """A document that began in an earlier split is filled in. Outside any, the file is the document."""
    document = ""
    with pq.ParquetWriter(stream, USES, compression="zstd") as writer:
        for split in splits:
            uses = parts.read_table(split.key)
            documents = uses["document"].fill_null(document)
            documents = pc.if_else(pc.equal(documents, ""), uses["file"], documents)
            writer.write_table(pa.table({name: documents if name == "document" else uses[name] for name in USES.names}))
            last = json.loads(uses.schema.metadata[LAST_DOCUMENT])
            document = document if last is None else last
