"""Telling literal from non-literal uses: naive Bayes on the sentence's words, the verb, and the verb's sense."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from polyspark.evaluation.bootstrap import paired_bootstrap
from polyspark.evaluation.metrics import harmonic_mean
from polyspark.evaluation.results import Result, Scored
from polyspark.evaluation.tasks.base import Task, require_a_target

if TYPE_CHECKING:
    from polyspark.config.settings import Config, Evaluate, GoldTable
    from polyspark.evaluation.candidate import Candidate
    from polyspark.evaluation.gold.labelled import LabelledUses
    from polyspark.store.skipped import Skipped

_METRICS = {"precision": "precision", "recall": "recall", "f1": "F1"}

Flags = NDArray[np.bool_]  # whether each use is non-literal


class NonLiteral(Task["LabelledUses"]):
    """The task of finding the non-literal uses of verbs, beside a classifier that knows one sense of each."""

    metric_names: ClassVar[Mapping[str, str]] = _METRICS
    compared_metric = "f1"
    caption = "beside chance"

    @staticmethod
    @override
    def gold_files(settings: Evaluate) -> Sequence[GoldTable]:
        return settings.nonliteral

    @staticmethod
    @override
    def read_gold(file: GoldTable, name: str, config: Config) -> LabelledUses:
        from polyspark.evaluation.gold.labelled import read_labelled

        return read_labelled(file, name)

    @override
    def check_coverage(self, targets: Collection[str], vocabulary: Collection[str]) -> None:
        for gold in self.golds:
            require_a_target(gold.name, gold.words, targets)

    @override
    def score(self, model: Candidate) -> Iterator[Scored]:
        seed = model.config.seed
        for gold in self.golds:
            one_sense = model.once(("one sense", gold.name), partial(_predict, gold, [0] * len(gold.uses), seed))
            senses = model.uses.senses_of_labelled(model.lexicon, gold)
            predicted = _predict(gold, senses.tolist(), seed) if np.any(senses) else one_sense
            truth = np.array([use.nonliteral for use in gold.uses])
            coverage = float(np.mean([use.verb in model.inventory.verbs for use in gold.uses]))
            results = _score_predictions(truth, predicted, one_sense, coverage, seed)
            yield Scored(model.inventory, gold.name, "one sense", results)

    @override
    def note_skipped(self, skipped: Skipped) -> None:
        for gold in self.golds:
            skipped.add("labelled sentences that are undecided", gold.undecided, gold.name)


def _predict(gold: LabelledUses, senses: Sequence[int], seed: int) -> Flags:
    """Label each use by a classifier that has not seen its fold. The folds depend on the seed alone."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.naive_bayes import MultinomialNB

    from polyspark.evaluation.gold.labelled import FOLDS

    # The spaces keep the verb and its sense apart from every word.
    documents = [
        [*use.lemmas, f" {use.verb}", f" {use.verb} {sense}"] for use, sense in zip(gold.uses, senses, strict=True)
    ]
    features = CountVectorizer(analyzer=list).fit_transform(documents)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed % 2**32)
    return cross_val_predict(MultinomialNB(), features, [use.nonliteral for use in gold.uses], cv=folds)


def _score_predictions(truth: Flags, predicted: Flags, baseline: Flags, coverage: float, seed: int) -> list[Result]:
    """Return the scores of the non-literal class, on all uses."""
    # What the same guesses score, on average, when they are shuffled among the uses.
    chance = {"precision": float(truth.mean()), "recall": float(predicted.mean())}
    chance["f1"] = float(harmonic_mean(chance["precision"], chance["recall"]))
    results = []
    for metric in _METRICS:
        ours = partial(_score_of_rows, metric, truth, predicted)
        theirs = partial(_score_of_rows, metric, truth, baseline)
        comparison = paired_bootstrap(len(truth), ours, theirs, seed)
        on_all_uses = ours(np.arange(len(truth)))
        results.append(Result(metric, on_all_uses, coverage, chance=chance[metric], comparison=comparison))
    return results


def _score_of_rows(metric: str, truth: Flags, predicted: Flags, rows: NDArray[np.intp]) -> float:
    truth, predicted = truth[rows], predicted[rows]
    in_gold, guessed = truth.sum(), predicted.sum()
    out_of = {"precision": guessed, "recall": in_gold, "f1": (guessed + in_gold) / 2}[metric]
    return float(np.sum(truth & predicted) / out_of) if out_of else 0.0
