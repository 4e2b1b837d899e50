"""Word similarity: how well the cosines between a model's words agree with people's ratings of pairs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from polyspark.errors import PolysparkError
from polyspark.evaluation.bootstrap import ScoreOfRows, paired_bootstrap
from polyspark.evaluation.gold.pairs import LEAST_PAIRS, RatedPairs, read_pairs
from polyspark.evaluation.metrics import Doubles
from polyspark.evaluation.results import Result, Scored
from polyspark.evaluation.tasks.base import Task
from polyspark.languages.lemmas import normal_form

if TYPE_CHECKING:
    from polyspark.config.settings import Config, Evaluate, PairTable
    from polyspark.evaluation.candidate import Candidate
    from polyspark.senses.lexicon import Entry, Lexicon

_METRICS = {
    "spearman": "ρ, mean vector",  # by the cosine of the share-weighted mean vectors
    "spearman_maxsim": "ρ, MaxSim",  # by the largest cosine of two senses
    "spearman_avgsim": "ρ, AvgSim",  # by the mean of those cosines
}
_MOSTLY = 0.8  # a gold set is taken to be about the targets' word class if this share of its words can be of it


class Similarity(Task[RatedPairs]):
    """The task of rating how alike two words are, scored by Spearman's correlation with the gold ratings."""

    metric_names: ClassVar[Mapping[str, str]] = _METRICS
    compared_metric = "spearman"
    without_chance = tuple(_METRICS)

    @staticmethod
    @override
    def gold_files(settings: Evaluate) -> Sequence[PairTable]:
        return settings.similarity

    @staticmethod
    @override
    def read_gold(file: PairTable, name: str, config: Config) -> RatedPairs:
        return read_pairs(file, name)

    @override
    def check_coverage(self, targets: Collection[str], vocabulary: Collection[str]) -> None:
        for gold in self.golds:
            covered = sum(
                normal_form(first) in vocabulary and normal_form(second) in vocabulary
                for first, second, _ in gold.pairs
            )
            if covered < LEAST_PAIRS:
                raise PolysparkError(
                    f"{gold.name}: only {covered} of its pairs ({', '.join(gold.pairs[0][:2])}; …) "
                    f"have both words in the vocabulary, and a correlation needs {LEAST_PAIRS}"
                )

    @override
    def score(self, model: Candidate) -> Iterator[Scored]:
        for gold in self.golds:
            ours = predict_similarities(model.lexicon, gold)
            theirs = model.of_baseline(predict_similarities, gold) if model.baseline else None
            results = score_similarities(gold, ours, theirs, model.config.seed)
            yield Scored(model.inventory, gold.name, model.baseline.model if model.baseline else "", results)


def predict_similarities(lexicon: Lexicon, gold: RatedPairs) -> Doubles:
    """Return the model's ratings, pairs by metrics, with NaN for a pair that it does not cover."""
    from polyspark.senses.lexicon import similarities

    entries = lexicon.entries(gold.words)
    word_class = gold.pos.upper() if gold.pos else _usual_class(entries, lexicon.inventory.pos)
    predicted = np.full((len(gold.pairs), len(_METRICS)), np.nan)
    for row, (*words, _) in enumerate(gold.pairs):
        first, second = (_readings(word, entries[normal_form(word)], word_class) for word in words)
        if first and second:
            predicted[row] = similarities(*_likeliest(first, second))
    return predicted


def _usual_class(entries: dict[str, dict[str, Entry]], targets_class: str) -> str | None:
    """Return the targets' word class if most of the known words can be of it, and else None."""
    known = [by_class for by_class in entries.values() if by_class]
    of_that_class = sum(targets_class in by_class for by_class in known)
    return targets_class if of_that_class >= _MOSTLY * len(known) else None


def _readings(word: str, by_class: dict[str, Entry], word_class: str | None) -> dict[str, Entry]:
    """Return a word's entries in the classes that the gold can mean. A capital letter marks a noun."""
    if word_class is None and word[0].isupper() and "NOUN" in by_class:
        word_class = "NOUN"
    return {name: entry for name, entry in by_class.items() if word_class in (None, name)}


def _likeliest(first: dict[str, Entry], second: dict[str, Entry]) -> tuple[Entry, Entry]:
    """Return an entry for each word of a pair: both of one class if they can be, and else each one's commonest."""
    shared = sorted(first.keys() & second.keys())
    if not shared:
        return _commonest(first), _commonest(second)
    word_class = max(shared, key=lambda name: first[name].frequency * second[name].frequency)
    return first[word_class], second[word_class]


def _commonest(by_class: dict[str, Entry]) -> Entry:
    return max(by_class.values(), key=lambda entry: entry.frequency)


def score_similarities(gold: RatedPairs, predicted: Doubles, baseline: Doubles | None, seed: int) -> list[Result]:
    """Return each metric's correlation on the pairs that the model covers, and its gain on those that both do."""
    ratings = np.array([rating for *_, rating in gold.pairs])
    covered = ~np.isnan(predicted[:, 0])
    results = []
    for column, metric in enumerate(_METRICS):
        comparison = None
        if baseline is not None:
            both = covered & ~np.isnan(baseline[:, 0])
            ours = _correlation(ratings[both], predicted[both, column])
            theirs = _correlation(ratings[both], baseline[both, column])
            comparison = paired_bootstrap(int(both.sum()), ours, theirs, seed)
        correlation = _correlation(ratings[covered], predicted[covered, column])
        rho = correlation(np.arange(covered.sum()))
        results.append(Result(metric, rho, float(covered.mean()), chance=0.0, comparison=comparison))
    return results


def _correlation(ratings: Doubles, predicted: Doubles) -> ScoreOfRows:
    """Return Spearman's correlation as a function of the pairs that are drawn."""
    # Written out, because SciPy's sorts again for each of the bootstrap's resamples, and is slow to import.
    rating_levels = np.unique(ratings, return_inverse=True)[1]
    predicted_levels = np.unique(predicted, return_inverse=True)[1]
    return partial(_spearman, rating_levels, predicted_levels)


def _spearman(ratings: NDArray[np.intp], predicted: NDArray[np.intp], rows: NDArray[np.intp]) -> float | None:
    """Return the correlation on some rows of values that are numbered in their order; None if it is undefined."""
    if len(rows) < LEAST_PAIRS:
        return None
    x, y = _centred_ranks(ratings[rows]), _centred_ranks(predicted[rows])
    scale = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / scale) if scale else None


def _centred_ranks(levels: NDArray[np.intp]) -> Doubles:
    """Return each value's rank less the mean rank. Equal values share the mean of their ranks."""
    ties = np.bincount(levels)
    return (np.cumsum(ties) - ties / 2 - len(levels) / 2)[levels]
