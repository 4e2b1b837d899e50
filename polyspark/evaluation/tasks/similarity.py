"""Word similarity, and compositionality, which is the similarity of a particle verb to its base verb."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from polyspark.evaluation.gold.pairs import LEAST_PAIRS, RatedPairs
from polyspark.evaluation.results import Result, paired_bootstrap
from polyspark.languages.lemmas import normal_form
from polyspark.senses.lexicon import Entry, Lexicon, similarities

# The cosine of the share-weighted mean vectors; the largest cosine of two senses; the mean of those cosines.
METRICS = ("spearman", "spearman_maxsim", "spearman_avgsim")
_MOSTLY = 0.8

Doubles = NDArray[np.float64]


def predict_similarities(lexicon: Lexicon, gold: RatedPairs) -> Doubles:
    """Pairs by METRICS; NaN for a pair that the model does not cover."""
    entries = lexicon.entries(gold.words)
    known = [classes for classes in entries.values() if classes]
    only = gold.pos and gold.pos.upper()
    if only is None and sum(lexicon.inventory.pos in classes for classes in known) >= _MOSTLY * len(known):
        only = lexicon.inventory.pos
    predicted = np.full((len(gold.pairs), len(METRICS)), np.nan)
    for row, (*words, _) in enumerate(gold.pairs):
        first, second = (_readings(word, entries[normal_form(word)], only) for word in words)
        if first and second:
            predicted[row] = similarities(*_likeliest(first, second))
    return predicted


def _readings(word: str, classes: dict[str, Entry], only: str | None) -> dict[str, Entry]:
    wanted = only or ("NOUN" if word[0].isupper() and "NOUN" in classes else None)
    return {name: entry for name, entry in classes.items() if wanted in (None, name)}


def _likeliest(first: dict[str, Entry], second: dict[str, Entry]) -> tuple[Entry, Entry]:
    """The words of a pair are of one class where they can be, and otherwise each of its commonest."""
    if shared := sorted(first.keys() & second.keys()):
        name = max(shared, key=lambda name: first[name].frequency * second[name].frequency)
        return first[name], second[name]
    a, b = (max(classes.values(), key=lambda entry: entry.frequency) for classes in (first, second))
    return a, b


def score_similarities(gold: RatedPairs, predicted: Doubles, baseline: Doubles | None, seed: int) -> list[Result]:
    ratings = np.array([score for *_, score in gold.pairs])
    covered = ~np.isnan(predicted[:, 0])
    results = []
    for column, metric in enumerate(METRICS):
        comparison = None
        if baseline is not None:
            both = covered & ~np.isnan(baseline[:, 0])
            ours, theirs = (_correlation(ratings[both], each[both, column]) for each in (predicted, baseline))
            comparison = paired_bootstrap(int(both.sum()), ours, theirs, seed)
        rho = _correlation(ratings[covered], predicted[covered, column])(np.arange(covered.sum()))
        results.append(Result(metric, rho, float(covered.mean()), chance=0.0, comparison=comparison))
    return results


def _correlation(a: Doubles, b: Doubles) -> partial[float | None]:
    """Spearman's, as a function of the rows drawn. Sorting once makes each resample linear."""
    return partial(_spearman, *(np.unique(values, return_inverse=True)[1] for values in (a, b)))


def _spearman(a: NDArray[np.intp], b: NDArray[np.intp], rows: NDArray[np.intp]) -> float | None:
    def centred_ranks(levels: NDArray[np.intp]) -> Doubles:
        ties = np.bincount(levels)
        return (np.cumsum(ties) - ties / 2 - len(levels) / 2)[levels]

    if len(rows) < LEAST_PAIRS:
        return None
    x, y = centred_ranks(a[rows]), centred_ranks(b[rows])
    scale = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / scale) if scale else None
