"""The reduce step of sampling: all scans' candidates for a range of verbs become one shard a verb."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from polyspark.corpus.block import SEPARATOR
from polyspark.sampling.reservoir import Reservoir
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder, to_parquet
from polyspark.store.records import VerbSample
from polyspark.store.shards import Shard


@dataclass(frozen=True)
class Merger:
    folder: RunFolder
    parts: list[str]
    opening_documents: dict[str, str]  # the document in force where each split starts
    per_target: int

    def __call__(self, lemmas: Sequence[str]) -> dict[str, VerbSample]:
        """`lemmas` are in order, and each of them occurs."""
        self.folder.check_from_worker()
        reservoir = Reservoir(self.per_target)
        for candidates in self._candidates(lemmas):
            reservoir.add(self._with_documents(candidates))
            if reservoir.worth_cutting:
                reservoir.cut()
        sample = reservoir.cut().drop_columns("split")
        for name in ("lemmas", "tags"):
            sample = _replace(sample, name, pc.split_pattern(sample[name], SEPARATOR))

        verbs, start = {}, 0
        for entry in sample["lemma"].value_counts().to_pylist():
            verbs[entry["values"]] = self._write(sample.slice(start, entry["counts"]))
            start += entry["counts"]
        return verbs

    def _candidates(self, lemmas: Sequence[str]) -> Iterator[pa.Table]:
        wanted = pa.array(lemmas)
        for part in self.parts:
            with self.folder.open_parquet(part) as parquet:
                for group in range(parquet.num_row_groups):
                    bounds = parquet.metadata.row_group(group).column(0).statistics
                    if not (bounds and bounds.has_min_max) or (bounds.min <= lemmas[-1] and bounds.max >= lemmas[0]):
                        candidates = parquet.read_row_group(group, use_threads=False)
                        yield candidates.filter(pc.is_in(candidates["lemma"], wanted))

    def _with_documents(self, candidates: pa.Table) -> pa.Table:
        """Fill in the documents that began in an earlier split. Outside any, the file is the document."""
        documents = candidates["document"]
        if documents.null_count:
            split = pc.index_in(candidates["split"], pa.array(self.opening_documents.keys()))
            documents = pc.coalesce(documents, pa.array(self.opening_documents.values()).take(split))
        return _replace(candidates, "document", pc.if_else(pc.equal(documents, ""), candidates["file"], documents))

    def _write(self, contexts: pa.Table) -> VerbSample:
        content = to_parquet(contexts)
        # Named by content, not by lemma: any lemma is safe on any file system, and nothing is written twice.
        name = f"contexts/{fingerprint(content.to_pybytes())}.parquet"
        if not self.folder.exists(name):
            self.folder.write(name, content)
        key = fingerprint(contexts["context_id"].to_numpy().tobytes())
        return VerbSample(key=key, shard=Shard(name, 0, len(contexts)))


def _replace(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, column)
