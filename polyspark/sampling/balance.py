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
    """Return each verb's balanced sample, given each corpus's own samples in order of the corpora's names."""
    verbs: dict[str, list[Shard]] = {}
    for samples in drawn:
        for lemma, sample in samples.items():
            verbs.setdefault(lemma, []).append(sample.shard)
    tasks = pack(verbs.items(), lambda verb: sum(shard.rows for shard in verb[1]), _CONTEXTS_PER_TASK)
    advance = job.progress("Balancing", len(verbs), "verbs")
    balanced = {}
    for _, samples in engine.map(_Balancer(job.folder, job.config.per_target), tasks):
        balanced.update(samples)
        advance(len(samples))
    return balanced


@dataclass(frozen=True)
class _Balancer:
    """The task that balances and stores the samples of some verbs."""

    folder: RunFolder
    per_target: int

    def __call__(self, verbs: list[tuple[str, list[Shard]]]) -> dict[str, VerbSample]:
        return {lemma: write_sample(self.folder, self._balance(shards)) for lemma, shards in verbs}

    def _balance(self, shards: list[Shard]) -> pa.Table:
        """Return one verb's balanced contexts in order of id, given its shard from each corpus."""
        contexts = pa.concat_tables(read_shards(self.folder, shards))
        ids = contexts["context_id"].to_numpy()
        corpora = np.repeat(np.arange(len(shards)), [shard.rows for shard in shards])
        # A sentence in several corpora counts for the first.
        rows = np.sort(np.unique(ids, return_index=True)[1])
        ids, corpora = ids[rows], corpora[rows]
        turns = np.arange(len(rows)) - np.searchsorted(corpora, corpora)  # each context's place in its own corpus
        chosen = np.lexsort((ids, turns))[: self.per_target]
        return contexts.take(rows[chosen[np.argsort(ids[chosen])]])
