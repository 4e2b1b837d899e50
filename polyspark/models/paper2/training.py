"""One training run over the index: plain, with a joint model's senses, or on a sense-labelled corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from polyspark.compute.threads import map_threads
from polyspark.config.settings import SkipGram
from polyspark.errors import PolysparkError
from polyspark.models.index.uses import Floats, Ids
from polyspark.models.index.vocabulary import Vocabulary, load_vocabulary
from polyspark.models.paper2.joint import NP_MSSG, PLAIN, JointSenses
from polyspark.models.paper2.kernel import Network, train
from polyspark.progress import Advance
from polyspark.store.fingerprint import seed_for
from polyspark.store.folder import RunFolder
from polyspark.store.shards import to_column, to_matrix
from polyspark.store.skipgram_records import IndexRecord, TokenShard, Trained

_NOISE_ENTRIES = 1 << 23
_LAST_RATE = 1e-4  # of the first
_ROWS_AT_ONCE = 8192


class Labelling(BaseModel):
    """A sense for every use of a target in the index."""

    files: dict[str, str]  # for each token shard; holds a column for each model
    column: str
    counts: list[list[int]]  # targets by senses


@dataclass(frozen=True)
class TrainTask:
    folder: RunFolder
    record: str
    model: str
    index: IndexRecord
    settings: SkipGram
    seed: int
    threads: int
    method: int = PLAIN
    novelty: float = 0.0
    most_senses: int = 1
    labelling: Labelling | None = None
    advance: Advance | None = field(default=None, compare=False)  # only where the task runs in the driver

    def __str__(self) -> str:
        return f"training {self.model}"

    def run(self) -> None:
        self.folder.check_from_worker()
        vocabulary = load_vocabulary(self.folder, self.index.vocabulary)
        network, senses, rows = self._prepare(vocabulary)
        total, settings = self.settings.epochs * int(vocabulary.counts.sum()), self.settings

        def steps() -> Iterator[tuple[Ids, tuple[float, float], int]]:
            random, done = np.random.default_rng(seed_for(self.seed, "text")), 0
            for _ in range(settings.epochs):
                # Shuffled, or the last corpus would have the last word.
                for number in random.permutation(len(self.index.shards)):
                    for tokens in self._pieces(vocabulary, self.index.shards[number], rows):
                        start, done = done, done + int(np.count_nonzero(tokens >= 0))
                        first, last = (settings.learning_rate * max(1 - at / total, _LAST_RATE) for at in (start, done))
                        yield tokens, (first, last), int(random.integers(2**32))

        def learn(step: tuple[Ids, tuple[float, float], int]) -> int:
            train(network, senses, *step)
            return int(np.count_nonzero(step[0] >= 0))

        for size in map_threads(learn, steps(), settings.threads or self.threads):
            if self.advance:
                self.advance(size)
        if not np.isfinite(network.inputs.sum()):
            raise PolysparkError(f"training {self.model} diverged; lower skipgram.learning_rate")
        self.folder.write_record(self.record, self._save(vocabulary, network, senses, rows))

    def _prepare(self, vocabulary: Vocabulary) -> tuple[Network, JointSenses, NDArray[np.intp]]:
        """Also gives the row of each sense, as targets by senses."""
        settings, words, targets = self.settings, len(vocabulary.counts), vocabulary.targets
        counts, sense_counts = vocabulary.counts.astype(np.float64), vocabulary.counts[targets, None]
        rows, centres = targets[:, None], np.zeros((0, 0, 0), np.float32)
        if self.labelling:  # each sense is a word of its own, and its verb no longer occurs
            sense_counts = np.array(self.labelling.counts)
            rows = words + np.cumsum(sense_counts > 0).reshape(sense_counts.shape) - 1
            counts[targets] = 0
            counts = np.append(counts, sense_counts[sense_counts > 0])
        elif self.method != PLAIN:
            sense_counts = np.zeros((len(targets), self.most_senses), np.int64)
            rows = words + np.arange(sense_counts.size).reshape(sense_counts.shape)
            centres = np.zeros((*rows.shape, settings.dimensions), np.float32)

        inputs = np.zeros((max(len(counts), rows.max() + 1), settings.dimensions), np.float32)
        outputs = np.zeros((len(counts), settings.dimensions), np.float32)
        random = np.random.default_rng(seed_for(self.seed, "vectors"))
        # A cosine needs NP-MSSG's global vectors to start as something other than zero.
        for matrix in [inputs[: len(counts)], outputs] if self.method == NP_MSSG else [inputs[: len(counts)]]:
            random.random(dtype=np.float32, out=matrix)
            matrix -= 0.5
            matrix *= 2 / settings.dimensions

        ratio = settings.subsample * counts.sum() / np.maximum(counts, 1)
        keep = np.sqrt(ratio) + ratio if settings.subsample else np.ones(len(counts))
        shares = np.cumsum(counts**0.75)
        entries = np.diff(np.rint(shares / shares[-1] * _NOISE_ENTRIES), prepend=0).astype(np.int64)
        noise = np.repeat(np.arange(len(counts), dtype=np.int32), entries)
        network = Network(inputs, outputs, keep.astype(np.float32), noise, settings.window, settings.negatives)
        return network, JointSenses(self.method, self.novelty, vocabulary.target_of, sense_counts, centres), rows

    def _pieces(self, vocabulary: Vocabulary, shard: TokenShard, rows: NDArray[np.intp]) -> Iterator[Ids]:
        if self.labelling is None:
            yield from vocabulary.pieces(shard)
            return
        column = self.labelling.column
        labels, used = self.folder.read_table(self.labelling.files[shard.tokens], [column])[column].to_numpy(), 0
        for tokens in vocabulary.pieces(shard):
            targets = vocabulary.target_of[tokens]
            uses = np.flatnonzero(targets >= 0)
            tokens[uses] = rows[targets[uses], labels[used : used + len(uses)]]
            used += len(uses)
            yield tokens

    def _save(self, vocabulary: Vocabulary, network: Network, senses: JointSenses, rows: NDArray[np.intp]) -> Trained:
        targets, numbers = np.nonzero(senses.counts)
        counts, vectors = senses.counts[targets, numbers], network.inputs[rows[targets, numbers]]
        table = pa.table({"target": targets, "sense": numbers, "count": counts, "vector": to_column(vectors)})
        context_words = None
        if self.method != PLAIN:
            table = table.append_column("centre", to_column(senses.centres[targets, numbers]))
            context_words = self._write_words(vocabulary, network.outputs if self.method == NP_MSSG else network.inputs)

        shares = (counts / senses.counts.sum(axis=1)[targets]).astype(np.float32)
        network.inputs[vocabulary.targets[targets]] = 0
        np.add.at(network.inputs, vocabulary.targets[targets], vectors * shares[:, None])
        words = self._write_words(vocabulary, network.inputs)
        senses_file = self.folder.write_table(self.record.rpartition("/")[0], table)
        return Trained(words=words, senses=senses_file, context_words=context_words or words)

    def _write_words(self, vocabulary: Vocabulary, vectors: Floats) -> str:
        table = vocabulary.table.select(["word", "count"]).append_column(
            "vector", to_column(vectors[: len(vocabulary.counts)])
        )
        groups = (table.slice(start, _ROWS_AT_ONCE) for start in range(0, len(table), _ROWS_AT_ONCE))
        return self.folder.write_table(self.record.rpartition("/")[0], *groups)


@lru_cache(maxsize=1)
def load_word_vectors(folder: RunFolder, file: str) -> Floats:
    return to_matrix(folder.read_table(file, ["vector"])["vector"])
