"""Paper 1's models. Each turns a verb's contexts into sense vectors and a sense for every context."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.clustering.centres import Method, Vectors, fit_centres
from polyspark.clustering.gpu_kmeans import cluster_verb
from polyspark.clustering.kmeans import Labels, by_size, means, nearest
from polyspark.compute.threads import map_threads
from polyspark.config.settings import SKIPGRAM_MODELS, Config, ModelName, SenseSettings
from polyspark.encoding.worker import EncoderSpec
from polyspark.errors import PolysparkError
from polyspark.io.files import stat
from polyspark.models.adaptive.words import dictionary_version
from polyspark.models.paper1.word2vec import read_vectors
from polyspark.models.paper1.wordnet import WORDNET_POS, sense_count
from polyspark.store.fingerprint import seed_for
from polyspark.store.records import EncoderUse, Shard
from polyspark.store.shards import to_matrix

_RANDOM_WIDTH = 768
_RESTARTS = 10


class Verb(NamedTuple):
    lemma: str
    contexts: Shard
    features: pa.Table | None  # what the encoder made of its contexts, in `context_id` order, for a model that asks


class Senses(NamedTuple):
    vectors: Vectors  # the commonest sense first
    labels: Labels | None = None  # the sense of each token vector, or else of each context; None if there is only one
    weights: NDArray[np.float64] | None = None  # the model's own, which sum to 1; None: the shares of the contexts
    columns: Mapping[str, pa.Array] = {}  # whatever else the model stores for each sense
    encoded_with: EncoderUse | None = None  # if the model ran an encoder itself


def ranked(
    vectors: Vectors, labels: Labels, weights: NDArray[np.integer], columns: Mapping[str, pa.Array] = {}
) -> Senses:
    """Return the senses with the one that has the most contexts first, and of equal ones the heavier."""
    order = np.lexsort((-weights, -np.bincount(labels, minlength=len(weights))))
    columns = {name: column.take(order) for name, column in columns.items()}
    return Senses(vectors[order], np.argsort(order)[labels], weights[order] / weights.sum(), columns)


class SenseModel(Protocol):
    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        """None for a verb that the model has no vector for."""


@dataclass(frozen=True)
class Random:
    seed: int

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for verb in verbs:
            random = np.random.default_rng(seed_for(self.seed, verb.lemma))
            yield Senses(random.standard_normal((1, _RANDOM_WIDTH), np.float32))


@dataclass(frozen=True)
class Static:
    vectors: Mapping[str, Vectors]

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        for verb in verbs:
            yield Senses(self.vectors[verb.lemma][None]) if verb.lemma in self.vectors else None


@dataclass(frozen=True)
class Decontextualised:
    encoder: EncoderSpec
    layer: int

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        lemmas = [verb.lemma for verb in verbs]
        alone = self.encoder.load().encode(lemmas, [(0, len(lemma)) for lemma in lemmas], [self.layer], threads=threads)
        vectors = iter(alone.layers[self.layer])
        for encoded in alone.encoded:
            yield Senses(next(vectors)[None], encoded_with=self.encoder.use()) if encoded else None


@dataclass(frozen=True)
class MultiPrototype:
    """The centres of k clusters of the token vectors. With k = 1 that is their mean: the model `aggr`."""

    seed: int
    k: int | None  # None: from WordNet
    fallback_k: int = 1
    method: Method | None = None  # finds k itself
    settings: SenseSettings = field(default_factory=SenseSettings)
    pos: str = "verb"
    use_gpu: bool = False  # if the worker has one; the senses are the same

    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        return map_threads(self._senses, verbs, threads)

    def _senses(self, verb: Verb) -> Senses | None:
        if verb.features is None or not len(verb.features):
            return None
        vectors = to_matrix(verb.features["vector"])
        labels = self._cluster(verb.lemma, vectors, seed_for(self.seed, verb.lemma))
        return Senses(means(vectors, labels), labels)

    def _cluster(self, lemma: str, vectors: Vectors, seed: int) -> Labels:
        if self.method is not None:
            return by_size(nearest(vectors, fit_centres(self.method, vectors, self.settings, seed)))
        k = self.k or sense_count(lemma, self.pos) or self.fallback_k
        if k == 1:
            return np.zeros(len(vectors), np.int64)
        return cluster_verb(vectors, k, seed, _RESTARTS, use_gpu=self.use_gpu)


def mpro_method(config: Config) -> Method | None:
    """None for k-means, which is the default wherever k is known."""
    k_is_known = config.mpro.k is not None or (config.language == "en" and config.targets.pos in WORDNET_POS)
    if config.mpro.method == "kmeans" and not k_is_known:
        raise PolysparkError(
            f"WordNet has no k for {config.targets.pos}s in {config.language!r}: set mpro.k, or another mpro.method"
        )
    if config.mpro.method == "kmeans" or (config.mpro.method is None and k_is_known):
        return None
    return config.mpro.method or "xmeans"


def settings_of(name: ModelName, config: Config) -> object:
    """All that the model's senses depend on, besides its input."""
    if name == "static":
        info = stat(str(config.static.vectors))
        return info.base_name, info.size, info.mtime_ns, config.targets.pos
    if name == "adaptive":
        return config.adaptive.model_dump(), config.senses.most, config.language, dictionary_version()
    if name == "mpro":
        if method := mpro_method(config):
            return config.seed, method, config.senses.model_dump(exclude={"mssg_lambda", "crp_gamma"})
        return config.seed, config.mpro.k or ("wordnet", config.targets.pos, config.mpro.fallback_k)
    if name in SKIPGRAM_MODELS and name != "sgns":
        return "shares of the contexts"
    return config.seed if name == "random" else None


def build_paper1_model(
    name: ModelName, config: Config, lemmas: Sequence[str], encoder: EncoderSpec | None, layer: int | None
) -> SenseModel:
    match name:
        case "random":
            return Random(config.seed)
        case "static":
            return Static(read_vectors(str(config.static.vectors), lemmas, config.targets.pos))
        case "decont":
            assert encoder is not None and layer is not None
            return Decontextualised(encoder, layer)
        case "aggr":
            return MultiPrototype(config.seed, k=1)
        case _:
            mpro, use_gpu = config.mpro, config.encoder.device != "cpu"
            return MultiPrototype(
                config.seed, mpro.k, mpro.fallback_k, mpro_method(config), config.senses, config.targets.pos, use_gpu
            )
