"""A balanced sample: the corpora take turns to give a context, until the verb has enough or they have no more."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from polyspark.engines.base import Engine, pack
from polyspark.sampling.merge import write_sample
from polyspark.store.folder import RunFolder
from polyspark.store.job import Job
from polyspark.store.records import Shard, VerbSample
from polyspark.store.shards import read_shards

_CONTEXTS_PER_TASK = 200_000


def balance_samples(job: Job, engine: Engine, drawn: Sequence[dict[str, VerbSample]]) -> dict[str, VerbSample]:
    """From each corpus's own samples, in order of the corpora's names."""
    verbs: dict[str, list[Shard]] = {}
    for samples in drawn:
        for lemma, sample in samples.items():
            verbs.setdefault(lemma, []).append(sample.shard)
    tasks = pack(verbs.items(), lambda verb: sum(shard.rows for shard in verb[1]), _CONTEXTS_PER_TASK)
    advance, balanced = job.progress("Balancing", len(verbs), "verbs"), {}
    for _, samples in engine.map(_Balancer(job.folder, job.config.per_target), tasks):
        balanced.update(samples)
        advance(len(samples))
    return balanced


@dataclass(frozen=True)
class _Balancer:
    folder: RunFolder
    per_target: int

    def __call__(self, verbs: list[tuple[str, list[Shard]]]) -> dict[str, VerbSample]:
        return {lemma: write_sample(self.folder, self._balance(shards)) for lemma, shards in verbs}

    def _balance(self, shards: list[Shard]) -> pa.Table:
        contexts = pa.concat_tables(read_shards(self.folder, shards))
        # A sentence in several corpora counts for the first.
        rows = np.sort(np.unique(contexts["context_id"].to_numpy(), return_index=True)[1])
        ids = contexts["context_id"].to_numpy()[rows]
        corpus = np.repeat(np.arange(len(shards)), [shard.rows for shard in shards])[rows]
        turn = np.arange(len(rows)) - np.searchsorted(corpus, corpus)
        chosen = np.lexsort((ids, turn))[: self.per_target]
        return contexts.take(rows[chosen[np.argsort(ids[chosen])]])
