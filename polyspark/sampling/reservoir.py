"""The sampling rule: for each verb, the contexts with the smallest ids.

An id is a hash, so the sample is uniform, equal sentences collapse, and samples merge:
sample(A + B) = sample(sample(A) + sample(B)).
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# `origin` is the key of the file. `document` is null where it began before the split did; `split` then says which.
CANDIDATES = pa.schema(
    {
        "lemma": pa.string(),
        "context_id": pa.int64(),
        "corpus": pa.string(),
        "file": pa.string(),
        "document": pa.string(),
        "origin": pa.string(),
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
NO_CUTOFF = np.iinfo(np.int64).max
# Of a sentence's copies the first in this order is the context.
_PREFERENCE = ["context_id", "corpus", "file", "split", "document", "lemmas", "tags", "token", "particle_start"]


def with_reserve(per_target: int) -> int:
    """How many contexts are kept for a verb, so that some can leave with their file."""
    return per_target + max(100, per_target // 4)


def smallest(candidates: pa.Table, most: int) -> pa.Table:
    """In order of lemma and id. Each file keeps its best copy, for when the others are removed.

    A copy whose document is still unknown stays beside the best known one.
    """
    if not len(candidates):
        return candidates
    candidates = candidates.combine_chunks()
    order = pc.sort_indices(candidates, [(name, "ascending") for name in _PREFERENCE]).to_numpy()
    names = candidates["lemma"].chunk(0).dictionary_encode()
    lemmas = pc.rank(names.dictionary).to_numpy()[names.indices.to_numpy()]
    order = order[np.argsort(lemmas[order], kind="stable")]

    new_lemma = _differs(lemmas[order])
    new_id = new_lemma | _differs(candidates["context_id"].to_numpy()[order])
    distinct = np.cumsum(new_id)
    rank: NDArray[np.int64] = distinct - np.maximum.accumulate(np.where(new_lemma, distinct, 0))
    keep = new_id.copy()
    for source in ("origin", "split"):
        keep |= _differs(candidates[source].chunk(0).dictionary_encode().indices.to_numpy()[order])
    return candidates.take(order[keep & (rank < most)])


def first_copies(candidates: pa.Table) -> NDArray[np.intp]:
    """The row of each context, among one verb's candidates as `smallest` gives them."""
    return np.flatnonzero(_differs(candidates["context_id"].to_numpy()))


def _differs(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """From the one before."""
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


class Reservoir:
    """Holds little more than the sample of all that was added."""

    def __init__(self, most: int) -> None:
        self._most = most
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
        sample = smallest(pa.concat_tables(self._tables), self._most)
        self._tables, self._kept_bytes, self._added_bytes = [sample], sample.get_total_buffer_size(), 0
        return sample
