"""Stores what the corpus files say about the sampled contexts, such as the other columns of a concordance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import Split
from polyspark.corpus.streams import OpenFile
from polyspark.engines.base import Engine
from polyspark.store.folder import RunFolder
from polyspark.store.metadata import METADATA
from polyspark.store.records import Shard, VerbSample
from polyspark.store.shards import read_shards
from polyspark.store.skipped import Skipped

_COLUMNS = ["lemma", "context_id", "corpus", "file", "document", "text", "start"]


def write_metadata(
    folder: RunFolder, engine: Engine, files: Iterable[CorpusFile], samples: Iterable[VerbSample]
) -> list[str]:
    """Store a table for each of the files that has metadata, and return the tables' names."""
    described = [file for file in files if file.format.has_metadata]
    if not described:
        return []
    task = _Describer(folder, [sample.shard for sample in samples])
    return sorted(name for _, name in engine.map(task, described))


@dataclass(frozen=True)
class _Describer:
    """The task that stores the metadata of one file's sampled contexts."""

    folder: RunFolder
    samples: Sequence[Shard]

    def __call__(self, file: CorpusFile) -> str:
        is_from_file = (pc.field("corpus") == file.corpus.name) & (pc.field("file") == file.name)
        waiting = {
            (context["text"], context["start"], context["document"]): context
            for contexts in read_shards(self.folder, self.samples, _COLUMNS)
            for context in contexts.filter(is_from_file).to_pylist()
        }
        rows = []
        with OpenFile() as open_file:
            source = SplitReader(Split(file, 0, None, file.size), open_file, Skipped()).source()
            for use in file.format.describe(source):
                if context := waiting.pop((use.text, use.start, use.document or file.name), None):
                    rows.append(context | {"metadata": list(use.metadata.items())})
        return self.folder.write_by_content("metadata", pa.Table.from_pylist(rows, METADATA))
