"""From the stored features of some verbs, and their published senses and edits, to their senses as they are stored."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, means
from polyspark.compute.threads import map_threads
from polyspark.config.settings import Config
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.draft import Draft
from polyspark.models.adaptive.inducing import spread_for
from polyspark.models.adaptive.memory import recall
from polyspark.models.adaptive.metric import Metric
from polyspark.models.adaptive.naming import NEIGHBOUR_COLUMNS, Names, label_senses, name_senses
from polyspark.models.adaptive.reading import WindowReader
from polyspark.models.adaptive.revising import problems_of, revise
from polyspark.models.adaptive.stored_lemmas import lemma_columns, lemmas_for, stored_lemmas
from polyspark.models.adaptive.teaching import lines_to_review
from polyspark.models.adaptive.thesaurus import thesaurus_of
from polyspark.models.adaptive.uses import Uses
from polyspark.models.adaptive.words import Lemmas
from polyspark.models.base import DROPPED, Senses, Verb
from polyspark.store.edits import Example
from polyspark.store.folder import RunFolder
from polyspark.store.shards import in_first_row, read_shards, to_column, to_matrix


class _Prepared(NamedTuple):
    """A verb with all that may take the tokenizer or the encoder, which only one thread is to load."""

    verb: Verb
    features: pa.Table
    contexts: pa.Table  # those that have features
    uses: Uses
    lemmas: Lemmas | None


class Inducer:
    """The work of one task. `choices` is a fingerprint of the settings under which published senses are kept."""

    def __init__(self, config: Config, metric: Metric, reader: WindowReader, choices: str, threads: int) -> None:
        self._config, self._metric, self._reader = config, metric, reader
        self._choices, self._threads = choices, threads
        self._space = f"{reader.checkpoint.identity} {metric.key}"  # an untrained metric has one key for all encoders
        self._features_name = reader.shelf(None)

    def induce(self, verbs: Sequence[Verb]) -> Iterator[Senses | None]:
        """Yield each verb's senses, or None if none of its contexts has features."""
        return map_threads(lambda each: self._senses(each) if each else None, map(self._prepare, verbs), self._threads)

    def lines_to_review(self, verb: Verb) -> list[int]:
        """Return the ids of the contexts that are worth asking the user about."""
        prepared = self._prepare(verb)
        assert prepared is not None and prepared.uses.memory is not None
        return prepared.uses.ids[lines_to_review(Draft.resume(prepared.uses.memory.state, prepared.uses))].tolist()

    def _prepare(self, verb: Verb) -> _Prepared | None:
        features, metric = verb.features, self._metric
        if features is None or not len(features):
            return None
        columns = ["context_id", *NEIGHBOUR_COLUMNS, *(["text", "start"] if verb.edits else [])]
        [contexts] = read_shards(RunFolder(self._config.output), [verb.contexts], columns)
        contexts = contexts.filter(pc.is_in(contexts["context_id"], features["context_id"]))
        ids, points = features["context_id"].to_numpy(), metric.points(to_matrix(features["state"]))
        memory = recall(verb.earlier, self._space)
        uses = Uses(ids, points, spread_for(metric, points), self._config, self._space, self._choices, memory)
        uses.find_examples(verb.edits, contexts, partial(self._encode, verb.lemma))
        lemmas = None
        if "pieces" in features.column_names:
            pieces = np.unique(to_matrix(features["pieces"])).astype(np.intp)
            stored = stored_lemmas(verb.earlier, pieces, self._features_name)
            lemmas = stored or lemmas_for(pieces, self._reader.lemmas())
        return _Prepared(verb, features, contexts, uses, lemmas)

    def _encode(self, lemma: str, examples: list[Example]) -> tuple[Flags, Floats]:
        table = pa.Table.from_pylist([{"lemma": lemma} | example.model_dump() for example in examples])
        encoded, features = self._reader.read_windows(table, self._threads, with_substitutes=False)
        return encoded, self._metric.points(to_matrix(features["state"]))

    def _senses(self, prepared: _Prepared) -> Senses:
        verb, features, contexts, uses, lemmas = prepared
        draft, memory = revise(verb, uses)
        numbers, labels, rule = draft.published()
        kept, rows = labels != DROPPED, len(numbers)
        features, own = features.filter(kept), labels[kept]

        names = self._names(verb.lemma, features, own, rule.distances(uses.points[kept]), lemmas)
        given = [draft.state.labels.get(number) for number in numbers]
        found = label_senses(verb.lemma, contexts.filter(kept), own, names.substitutes)
        class_vectors = self._metric.class_vectors(to_matrix(features["state"]), self._config.targets.pos)
        columns = {
            "label": pa.array([mine or other for mine, other in zip(given, found, strict=True)], pa.string()),
            "substitutes": pa.array(names.substitutes, pa.list_(pa.string())),
            "words": pa.array(names.words, pa.list_(pa.string())),
            "weights": pa.array(names.weights, pa.list_(pa.float32())),
            "class_vector": to_column(means(class_vectors, own)),
            "metric": pa.repeat(self._metric.key, rows),
            "number": pa.array(numbers, pa.int64()),
            "given_label": pa.array(given, pa.string()),
            "problems": in_first_row(problems_of(draft, verb.edits), pa.map_(pa.string(), pa.string()), rows),
            "memory": in_first_row(memory.model_dump_json(), pa.string(), rows),
        }
        return Senses(
            means(to_matrix(features["vector"]).astype(np.float32), own),
            labels,
            columns=columns | rule.columns() | lemma_columns(lemmas, self._features_name, rows),
            confidences=rule.rate(uses.points, labels, self._metric.calibration).confidence,
        )

    def _names(self, lemma: str, features: pa.Table, labels: Labels, distances: Floats, lemmas: Lemmas | None) -> Names:
        """Return the substitutes of a verb's senses."""
        if lemmas is None:
            return Names.none(distances.shape[1])
        thesaurus = thesaurus_of(self._config.language, self._config.targets.pos)
        from_own_sense = distances[np.arange(len(labels)), labels]
        return name_senses(lemma, features, labels, from_own_sense, lemmas, thesaurus)
