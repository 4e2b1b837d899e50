"""The sampling rule: for each verb, the contexts with the smallest ids.

An id is a hash, so the sample is uniform, equal sentences collapse, and samples merge:
sample(A + B) = sample(sample(A) + sample(B)).
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# `document` is null where it began before the split did; `split` then says whom to ask.
CANDIDATES = pa.schema(
    {
        "lemma": pa.string(),
        "context_id": pa.int64(),
        "corpus": pa.string(),
        "file": pa.string(),
        "document": pa.string(),
        "split": pa.string(),
        "text": pa.string(),
        "start": pa.int32(),
        "end": pa.int32(),
        "particle_start": pa.int32(),
        "particle_end": pa.int32(),
        "token": pa.int32(),
        "lemmas": pa.string(),
        "tags": pa.string(),
    }
)
# Of a sentence's copies the first in this order is kept.
_PREFERENCE = ["context_id", "corpus", "file", "document", "lemmas", "tags", "token", "particle_start"]


def smallest(candidates: pa.Table, per_target: int) -> pa.Table:
    """In order of lemma and id. A copy whose document is still unknown stays beside the best known one."""
    if not len(candidates):
        return candidates
    candidates = candidates.combine_chunks()
    order = pc.sort_indices(candidates, [(name, "ascending") for name in _PREFERENCE]).to_numpy()
    names = candidates["lemma"].chunk(0).dictionary_encode()
    lemmas = pc.rank(names.dictionary).to_numpy()[names.indices.to_numpy()]
    order = order[np.argsort(lemmas[order], kind="stable")]
    ids = candidates["context_id"].to_numpy()[order]

    new_lemma = np.diff(lemmas[order], prepend=0) != 0
    new_id = new_lemma | (np.diff(ids, prepend=ids[0]) != 0)
    distinct = np.cumsum(new_id)
    rank = distinct - np.maximum.accumulate(np.where(new_lemma, distinct, 0))
    keep = new_id.copy()
    unknown = np.flatnonzero(candidates["document"].is_null().to_numpy()[order])
    splits = candidates["split"].take(order[unknown]).combine_chunks().dictionary_encode().indices.to_numpy()
    keep[unknown[np.unique(np.stack([distinct[unknown], splits]), axis=1, return_index=True)[1]]] = True
    return candidates.take(order[keep & (rank < per_target)])


class Reservoir:
    """Holds little more than the sample of all that was added."""

    def __init__(self, per_target: int) -> None:
        self._per_target = per_target
        self._tables = [CANDIDATES.empty_table()]
        self._kept_bytes = self._added_bytes = 0

    def add(self, candidates: pa.Table) -> None:
        self._tables.append(candidates)
        self._added_bytes += candidates.get_total_buffer_size()

    @property
    def worth_cutting(self) -> bool:
        """Cutting only once the size has doubled keeps the total cost linear."""
        return self._added_bytes > max(self._kept_bytes, 8 << 20)

    def cut(self) -> pa.Table:
        sample = smallest(pa.concat_tables(self._tables), self._per_target)
        self._tables, self._kept_bytes, self._added_bytes = [sample], sample.get_total_buffer_size(), 0
        return sample
