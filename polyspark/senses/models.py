"""Paper 1's models. Each turns a verb's contexts into sense vectors and a sense for every context."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from polyspark.config import Config, ModelName
from polyspark.encoding.worker import EncoderSpec
from polyspark.errors import PolysparkError
from polyspark.files import stat
from polyspark.senses.kmeans import KMeans, Labels
from polyspark.senses.word2vec import read_vectors
from polyspark.senses.wordnet import sense_count
from polyspark.store.fingerprint import seed_for

Vectors = NDArray[np.float32]

_RANDOM_WIDTH = 768
_RESTARTS = 10


class Verb(NamedTuple):
    lemma: str
    vectors: Vectors | None  # its token vectors in `context_id` order, for a model that asks for them


class Senses(NamedTuple):
    vectors: Vectors  # the commonest sense first
    labels: Labels | None = None  # the sense of each token vector; None if there is only one


class SenseModel(Protocol):
    uses_token_vectors: ClassVar[bool]

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        """None for a verb that the model has no vector for."""


@dataclass(frozen=True)
class Random:
    uses_token_vectors: ClassVar[bool] = False
    seed: int

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for verb in verbs:
            random = np.random.default_rng(seed_for(self.seed, verb.lemma))
            yield Senses(random.standard_normal((1, _RANDOM_WIDTH), np.float32))


@dataclass(frozen=True)
class Static:
    uses_token_vectors: ClassVar[bool] = False
    vectors: Mapping[str, Vectors]

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for verb in verbs:
            yield Senses(self.vectors[verb.lemma][None]) if verb.lemma in self.vectors else None


@dataclass(frozen=True)
class Decontextualised:
    uses_token_vectors: ClassVar[bool] = False
    encoder: EncoderSpec
    layer: int

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        lemmas = [verb.lemma for verb in verbs]
        alone = self.encoder.load().encode(lemmas, [(0, len(lemma)) for lemma in lemmas], [self.layer], threads=threads)
        vectors = iter(alone.layers[self.layer])
        for encoded in alone.encoded:
            yield Senses(next(vectors)[None]) if encoded else None


@dataclass(frozen=True)
class MultiPrototype:
    """The centres of k clusters of the token vectors. With k = 1 that is their mean: the model `aggr`."""

    uses_token_vectors: ClassVar[bool] = True
    seed: int
    k: int | None  # None: from WordNet
    fallback_k: int = 1

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for lemma, vectors in verbs:
            if vectors is None or not len(vectors):
                yield None
                continue
            k = self.k or sense_count(lemma) or self.fallback_k
            labels = np.zeros(len(vectors), np.int64)
            if k > 1:
                labels = KMeans(vectors).fit(k, seed_for(self.seed, lemma), _RESTARTS)
            centres = [vectors[labels == sense].mean(axis=0, dtype=np.float64) for sense in range(labels.max() + 1)]
            yield Senses(np.array(centres, np.float32), labels)


def uses_encoder(name: ModelName) -> bool:
    return name in ("decont", "aggr", "mpro")


def settings_of(name: ModelName, config: Config) -> object:
    """All that the model's senses depend on, besides its input."""
    if name == "static":
        info = stat(str(config.static.vectors))
        return info.base_name, info.size, info.mtime_ns
    if name == "mpro":
        if config.mpro.k is None and config.language != "en":
            raise PolysparkError(
                f"mpro takes its k from WordNet, which is English; for language {config.language!r} set mpro.k"
            )
        return config.seed, config.mpro.k or ("wordnet", config.mpro.fallback_k)
    return config.seed if name == "random" else None


def build_model(
    name: ModelName, config: Config, lemmas: Sequence[str], encoder: EncoderSpec | None, layer: int | None
) -> SenseModel:
    match name:
        case "random":
            return Random(config.seed)
        case "static":
            return Static(read_vectors(str(config.static.vectors), lemmas))
        case "decont":
            assert encoder is not None and layer is not None
            return Decontextualised(encoder, layer)
        case "aggr":
            return MultiPrototype(config.seed, k=1)
        case "mpro":
            return MultiPrototype(config.seed, config.mpro.k, config.mpro.fallback_k)
