"""Groups a verb's uses in a trained metric, by a cut that is chosen for each verb."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from typing_extensions import override

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, means
from polyspark.compute.threads import map_threads
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.inducing import find_senses, spread_for
from polyspark.models.adaptive.members import continue_senses, rule_from_members
from polyspark.models.adaptive.metric import Metric, find_metric
from polyspark.models.adaptive.naming import NEIGHBOUR_COLUMNS, Names, label_senses, name_senses
from polyspark.models.adaptive.reading import WindowReader
from polyspark.models.adaptive.rule import RULE_COLUMNS, Rule
from polyspark.models.adaptive.thesaurus import thesaurus_of
from polyspark.models.base import ClassEvidence, Model, Needs, Picks, Senses, StoredVerb, Trained, Verb
from polyspark.progress import Progress
from polyspark.store.records import InductionRecord
from polyspark.store.shards import read_shards, to_column, to_matrix
from polyspark.store.skipped import Skipped

_VERSION = 3
_FIRST_READER = "substitutes"  # the name of the features in a run of the first release


class Adaptive(Model):
    """`adaptive`: a sense is a group of uses that lie close together in a trained metric."""

    needs = Needs.TOKEN_VECTORS
    uses_layers = False
    class_evidence = ClassEvidence.SUBSTITUTES
    choice_columns = (*RULE_COLUMNS, "metric")
    rates_picks = True
    earlier_columns = ("context_ids", "inherited")

    @property
    def metric(self) -> Metric:
        """The metric for the run's encoder and language."""
        assert self.checkpoint is not None
        return find_metric(self.config.adaptive.weights, self.checkpoint, self.config.language)

    @property
    @override
    def reader(self) -> WindowReader:
        assert self.checkpoint is not None
        metric = self.metric
        return WindowReader.of(self.config, self.checkpoint, metric.layers, evens_out=metric.about is None)

    @override
    def settings(self) -> object:
        return _VERSION, self.config.adaptive.model_dump(exclude={"weights"}), self.config.senses.most

    @override
    def encoder_identity(self) -> object:
        return super().encoder_identity(), self.metric.key

    @override
    def notes(self, lemmas: Sequence[str]) -> Skipped:
        notes = Skipped()
        if self.metric.about is None and lemmas:
            assert self.checkpoint is not None
            what = f"words whose senses are untrained, as there are no weights for {self.checkpoint.model}"
            notes.add(f"{what} and the language {self.config.language!r}", len(lemmas), lemmas[0])
        return notes

    @override
    def goes_on_from(self, published: InductionRecord, settings: Mapping[str, Any]) -> bool:
        """The first release's senses are kept, unless the user has changed what they were made with."""
        assert self.checkpoint is not None
        is_first_release = _FIRST_READER in published.features and published.encoder == self.checkpoint.identity
        asked, earlier = self.config.adaptive.model_dump(exclude_unset=True), settings.get("adaptive", {})
        is_unchanged = all(earlier.get(key) == value for key, value in asked.items())
        if is_first_release and is_unchanged and self.config.senses.most == settings["senses"]["most"]:
            notice = "this run keeps the senses that version 0.1.0 found; for better ones, give a new `output`"
            logging.getLogger(__name__).info(notice)
            return True
        return False

    @override
    def induce(self, verbs: Sequence[Verb], threads: int) -> Iterator[Senses | None]:
        metric = self.metric
        self.reader.lemmas()  # loaded here, and not by every thread
        contexts = read_shards(self.folder, [verb.contexts for verb in verbs], ["context_id", *NEIGHBOUR_COLUMNS])
        return map_threads(lambda pair: self._senses(*pair, metric), zip(verbs, contexts, strict=True), threads)

    def _senses(self, verb: Verb, contexts: pa.Table, metric: Metric) -> Senses | None:
        features = verb.features
        if features is None or not len(features):
            return None
        ids, states = features["context_id"].to_numpy(), to_matrix(features["state"])
        points = metric.points(states)
        spread = spread_for(metric, points)
        kept = continue_senses(verb.earlier, ids, points, spread) if _is_inherited(verb.earlier) else None
        labels, rule = kept or find_senses(points, spread, self.config.adaptive, self.config.senses.most)

        encoded_contexts = contexts.take(np.searchsorted(contexts["context_id"].to_numpy(), ids))
        columns = self._words(verb.lemma, encoded_contexts, features, labels, rule.distances(points))
        columns["class_vector"] = to_column(means(metric.class_vectors(states, self.config.targets.pos), labels))
        columns["metric"] = pa.repeat(metric.key, len(rule.centres))
        columns["inherited"] = pa.repeat(kept is not None, len(rule.centres))
        return Senses(
            means(to_matrix(features["vector"]).astype(np.float32), labels),
            labels,
            columns=columns | rule.columns(),
            confidences=rule.rate(points, labels, metric.calibration).confidence,
        )

    def _words(
        self, lemma: str, contexts: pa.Table, features: pa.Table, labels: Labels, distances: Floats
    ) -> dict[str, pa.Array]:
        """Return the columns that describe a verb's senses in words."""
        names = Names.none(distances.shape[1])
        if "pieces" in features.column_names:
            thesaurus = thesaurus_of(self.config.language, self.config.targets.pos)
            from_own_sense = distances[np.arange(len(labels)), labels]
            names = name_senses(lemma, features, labels, from_own_sense, self.reader.lemmas(), thesaurus)
        return {
            "label": pa.array(label_senses(lemma, contexts, labels, names.substitutes), pa.string()),
            "substitutes": pa.array(names.substitutes, pa.list_(pa.string())),
            "words": pa.array(names.words, pa.list_(pa.string())),
            "weights": pa.array(names.weights, pa.list_(pa.float32())),
        }

    @override
    def read_uses(self, uses: pa.Table, threads: int) -> tuple[Flags, pa.Table]:
        return self.reader.read_windows(uses, threads, with_substitutes=False)

    @override
    def pick(self, verb: StoredVerb, features: pa.Table, threads: int) -> Picks:
        metric = self.metric
        has_rule = "metric" in verb.senses.column_names and verb.senses["metric"][0].as_py() == metric.key
        if has_rule:
            rule = Rule.from_table(verb.senses)
        else:  # the senses were found in another metric, such as the first release's
            rule = rule_from_members(self.reader, metric, self.folder, verb.shard, verb.contexts, threads)
        points = metric.points(to_matrix(features["state"]))
        return rule.rate(points, rule.senses_of(points), metric.calibration)

    @override
    def train(self, uses: pa.Table, threads: int, progress: Progress) -> Trained:
        from polyspark.models.adaptive.training import Trainer  # scikit-learn is slow to import

        assert self.checkpoint is not None
        trainer = Trainer(self.config, self.checkpoint, threads)
        return trainer.fit(trainer.encode(uses, progress))


def _is_inherited(earlier: pa.Table | None) -> bool:
    """Return whether a verb's published senses are the first release's, or go on from those."""
    return earlier is not None and ("inherited" not in earlier.column_names or earlier["inherited"][0].as_py())
