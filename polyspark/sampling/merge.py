"""The reduce step of sampling: all candidates for a range of verbs become their pool, and one shard a verb."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.compute.cancellation import check_cancelled
from polyspark.corpus.spans import SEPARATOR
from polyspark.languages.lemmas import normal_form
from polyspark.sampling.pool import read_part, write_part
from polyspark.sampling.reservoir import NO_CUTOFF, Reservoir, first_copies, with_reserve
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.records import Shard, VerbSample
from polyspark.store.scan_records import Holding, Merged, Part


@dataclass(frozen=True)
class Merger:
    folder: RunFolder
    shelf: str
    parts: list[Part]
    removed: list[str]  # the keys of files whose candidates no longer count
    opening_documents: dict[str, str]  # the document in force where each split starts
    targets: list[str]
    per_target: int

    def __call__(self, verbs: list[tuple[str, int]]) -> Merged:
        """Verbs that occur, in order, each with the id up to which the parts hold all its contexts."""
        self.folder.check_from_worker()
        key = fingerprint(verbs, self.parts, self.removed, self.targets, self.per_target)
        return self.folder.once(f"{self.shelf}/{key}.json", Merged, lambda: self._merge(dict(verbs)))

    def _merge(self, cutoffs: dict[str, int]) -> Merged:
        most, targets, merged, kept = with_reserve(self.per_target), set(self.targets), Merged(), []
        pool, start = self._gather(list(cutoffs), most), 0
        for entry in pool["lemma"].value_counts().to_pylist():
            lemma, candidates = entry["values"], pool.slice(start, entry["counts"])
            start += entry["counts"]
            ids = candidates["context_id"].to_numpy()
            candidates = candidates.slice(0, np.searchsorted(ids, cutoffs[lemma], side="right"))
            rows = first_copies(candidates)
            if len(rows) < self.per_target and cutoffs[lemma] != NO_CUTOFF:
                continue
            merged.holdings[lemma] = Holding(len(rows), int(ids[rows[-1]]) if len(rows) == most else cutoffs[lemma])
            kept.append(candidates)
            if lemma in targets:
                merged.samples[lemma] = write_sample(
                    self.folder, with_word_lists(candidates.take(rows[: self.per_target]))
                )
        if kept:
            merged.parts = write_part(self.folder, self.shelf, pa.concat_tables(kept))
        return merged

    def _gather(self, lemmas: list[str], most: int) -> pa.Table:
        reservoir, removed = Reservoir(most), pa.array(self.removed, pa.string())
        for part in self.parts:
            check_cancelled()
            for candidates in read_part(self.folder, part, lemmas):
                if self.removed:
                    candidates = candidates.filter(pc.invert(pc.is_in(candidates["origin"], removed)))
                reservoir.add(self._with_documents(candidates))
                if reservoir.worth_cutting:
                    reservoir.cut()
        return reservoir.cut()

    def _with_documents(self, candidates: pa.Table) -> pa.Table:
        """Fill in the documents that began in an earlier split. Outside any, the file is the document."""
        documents = candidates["document"]
        if documents.null_count:
            split = pc.index_in(candidates["split"], pa.array(self.opening_documents.keys()))
            documents = pc.coalesce(documents, pa.array(self.opening_documents.values()).take(split))
            candidates = _replace(candidates, "split", pa.repeat("", len(candidates)))
        return _replace(candidates, "document", pc.if_else(pc.equal(documents, ""), candidates["file"], documents))


def with_word_lists(candidates: pa.Table) -> pa.Table:
    """As contexts are stored."""
    contexts = candidates.drop_columns(["origin", "split"])
    for name in ("lemmas", "tags"):
        contexts = _replace(contexts, name, pc.split_pattern(contexts[name], SEPARATOR))
    return contexts


def write_sample(folder: RunFolder, contexts: pa.Table) -> VerbSample:
    check_cancelled()
    # Not named by lemma, so that any lemma is safe on any file system.
    name = folder.write_by_content("contexts", contexts)
    uses = zip(*(contexts[column].to_pylist() for column in ("text", "start", "end")), strict=True)
    return VerbSample(
        key=fingerprint(contexts["context_id"].to_numpy().tobytes()),
        shard=Shard(name, 0, len(contexts)),
        forms=sorted(set(map(normal_form, {text[start:end] for text, start, end in uses}))),
    )


def _replace(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, column)
