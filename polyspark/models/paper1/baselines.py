"""Paper 1's baselines that give a verb one vector without reading its contexts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from polyspark.engines.base import Engine
from polyspark.errors import PolysparkError
from polyspark.io.files import stat
from polyspark.models.base import Model, Needs, Senses, Verb
from polyspark.models.paper1.word2vec import read_vectors
from polyspark.store.fingerprint import seed_for
from polyspark.store.job import Job
from polyspark.store.records import SampleRecord

_RANDOM_WIDTH = 768


class Random(Model):
    """`random`: a vector of noise for each verb, which shows what a score is worth without any knowledge."""

    @override
    def settings(self) -> object:
        return self.config.seed

    @override
    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for verb in verbs:
            random = np.random.default_rng(seed_for(self.config.seed, verb.lemma))
            yield Senses(random.standard_normal((1, _RANDOM_WIDTH), np.float32))


@dataclass(frozen=True)
class Static(Model):
    """`static`: each verb's vector in a word2vec file."""

    vectors: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)  # of the targets

    @override
    def check(self) -> None:
        if self.config.static.vectors is None:
            raise PolysparkError("the model static needs static.vectors, a word2vec file")

    @override
    def settings(self) -> object:
        file = stat(str(self.config.static.vectors))
        return file.base_name, file.size, file.mtime_ns, self.config.targets.pos

    @staticmethod
    @override
    def prepare(models: Sequence["Static"], job: Job, engine: Engine, sample: SampleRecord) -> Sequence[Model]:
        # The driver reads the file once, as it can be gigabytes and the workers need not see it.
        vectors = read_vectors(str(job.config.static.vectors), list(sample.verbs), job.config.targets.pos)
        return [replace(model, vectors=vectors) for model in models]

    @override
    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for verb in verbs:
            yield Senses(self.vectors[verb.lemma][None]) if verb.lemma in self.vectors else None


class Decontextualised(Model):
    """`decont`: the encoder's vector for the lemma alone."""

    needs = Needs.ENCODER

    @property
    @override
    def baseline(self) -> str | None:
        # It is not worth encoding the whole sample just for this comparison.
        return "aggr" if "aggr" in self.config.models else None

    @override
    def settings(self) -> object:
        return None

    @override
    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        assert self.layer is not None
        encoder, lemmas = self.encoder.load(), [verb.lemma for verb in verbs]
        alone = encoder.encode(lemmas, [(0, len(lemma)) for lemma in lemmas], [self.layer], threads=threads)
        vectors = iter(alone.layers[self.layer])
        for has_vector in alone.encoded:
            yield Senses(next(vectors)[None], encoded_with=encoder.use) if has_vector else None
