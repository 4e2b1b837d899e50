"""Reads and writes the files of one run. It travels to workers, so it holds only a location."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs
from pydantic import BaseModel, ValidationError

from polyspark.errors import PolysparkError
from polyspark.files import locate

Record = TypeVar("Record", bound=BaseModel)

FORMAT_VERSION = 1
_LABEL = "polyspark.json"


class _Label(BaseModel):
    format_version: int


def unique_name(folder: str, suffix: str) -> str:
    """A task may run twice, even at once; each attempt writes under names of its own."""
    return f"{folder}/{uuid.uuid4().hex}{suffix}"


@dataclass(frozen=True)
class RunFolder:
    location: str

    def claim(self) -> None:
        """Make this a run's folder, unless it holds something else."""
        if self.read_record(_LABEL, _Label) is not None:
            return self.check()
        if any(not name.startswith(".") for name in self.names("")):
            raise PolysparkError(f"{self.location}: holds other files and is no polyspark run; choose another output")
        return self.write_record(_LABEL, _Label(format_version=FORMAT_VERSION))

    def check(self) -> None:
        label = self.read_record(_LABEL, _Label)
        if label is None:
            raise PolysparkError(f"{self.location}: not a polyspark run (there is no {_LABEL})")
        if label.format_version != FORMAT_VERSION:
            raise PolysparkError(
                f"{self.location}: stored in format {label.format_version}, "
                f"and this polyspark reads format {FORMAT_VERSION}; upgrade polyspark"
            )

    def check_from_worker(self) -> None:
        if not self.exists(_LABEL):
            raise PolysparkError(f"{self.location}: a worker cannot see the output; put it on shared storage")

    def exists(self, name: str) -> bool:
        with self._at(name) as (filesystem, path):
            return bool(filesystem.get_file_info(path).is_file)

    def names(self, folder: str) -> list[str]:
        with self._at(folder) as (filesystem, path):
            entries = filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True))
        return sorted(entry.base_name for entry in entries)

    def write(self, name: str, content: bytes | pa.Buffer) -> None:
        """The file appears whole or not at all."""
        with self._at(name) as (filesystem, path):
            # An object store has no rename, and needs none: an upload shows only once it is complete.
            folder = path.rpartition("/")[0]
            draft = path if filesystem.type_name in ("s3", "gcs") else f"{folder}/.{uuid.uuid4().hex}.tmp"
            if draft != path:
                filesystem.create_dir(folder)
            with filesystem.open_output_stream(draft, compression=None) as stream:
                stream.write(content)
            if draft != path:
                filesystem.move(draft, path)

    def write_record(self, name: str, record: BaseModel) -> None:
        self.write(name, record.model_dump_json().encode())

    def write_table(self, folder: str, *row_groups: pa.Table) -> str:
        """Under a new name in the folder, which is returned."""
        name = unique_name(folder, ".parquet")
        self.write(name, to_parquet(*row_groups))
        return name

    def read_record(self, name: str, kind: type[Record]) -> Record | None:
        if not self.exists(name):
            return None
        with self._at(name) as (filesystem, path), filesystem.open_input_stream(path) as stream:
            return kind.model_validate_json(stream.read())

    def markers(self, folder: str, kind: type[Record]) -> list[Record]:
        """The records of all finished attempts in a folder, in an order that every reader agrees on."""
        names = [name for name in self.names(folder) if name.endswith(".json")]
        return [record for name in names if (record := self.read_record(f"{folder}/{name}", kind)) is not None]

    def once(self, name: str, kind: type[Record], make: Callable[[], Record]) -> Record:
        record = self.read_record(name, kind)
        if record is None:
            record = make()
            self.write_record(name, record)
        return record

    @contextmanager
    def open_parquet(self, name: str) -> Iterator[pq.ParquetFile]:
        with self._at(name) as (filesystem, path), filesystem.open_input_file(path) as source:
            yield pq.ParquetFile(source)

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self.open_parquet(name) as parquet:
            return parquet.read(columns, use_threads=False)

    @contextmanager
    def _at(self, name: str) -> Iterator[tuple[fs.FileSystem, str]]:
        filesystem, root = locate(self.location)
        try:
            yield filesystem, f"{root.rstrip('/')}/{name}"
        except OSError as error:
            raise PolysparkError(f"{self.location}/{name}: {error}") from error
        except (ValidationError, pa.ArrowInvalid) as error:
            raise PolysparkError(f"{self.location}/{name}: the file is damaged") from error


def to_parquet(*row_groups: pa.Table) -> pa.Buffer:
    schema, sink = row_groups[0].schema, pa.BufferOutputStream()
    # Vectors do not compress, and statistics are wanted only to find a lemma.
    compression = "none" if "vector" in schema.names else "lz4"
    with pq.ParquetWriter(
        sink, schema, compression=compression, use_dictionary=False, write_statistics=["lemma"]
    ) as writer:
        for table in row_groups:
            writer.write_table(table, row_group_size=max(len(table), 1))
    return sink.getvalue()
