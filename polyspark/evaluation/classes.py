"""Global k-means over senses, and how well its clusters match gold classes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from polyspark.config import Evaluate
from polyspark.evaluation.gold import VerbClasses
from polyspark.evaluation.metrics import Membership, Scores, chance, membership, scores
from polyspark.progress import Advance
from polyspark.senses.kmeans import KMeans, Labels
from polyspark.store.fingerprint import seed_for

GOLD_K, TUNED_K = "gold", "tuned on gold"
_RESTARTS = 3


class SenseSpace:
    """The senses of some verbs, ready to be clustered."""

    def __init__(self, lemmas: Sequence[str], vectors: NDArray[np.float32], seed: int) -> None:
        self.verbs = sorted(set(lemmas))
        self.size = len(lemmas)
        self._verb_of_sense = np.searchsorted(np.array(self.verbs, object), np.array(lemmas, object))
        self._kmeans, self._seed = KMeans(vectors), seed

    def labels(self, k: int, repeat: int = 0) -> Labels:
        return self._kmeans.fit(k, seed_for(self._seed, f"classes {repeat}"), _RESTARTS)

    def clusters(self, k: int, repeat: int) -> Membership:
        """A verb counts once in a cluster, however many of its senses are there."""
        labels = self.labels(k, repeat)
        clusters = np.zeros((len(self.verbs), labels.max() + 1), np.float32)
        clusters[self._verb_of_sense, labels] = 1
        return clusters


class Result(NamedTuple):
    k_choice: str | None  # None for a point of the sweep
    k: int
    metric: str
    mean: float
    sd: float
    chance: float | None


def sweep_range(settings: Evaluate) -> range:
    return range(settings.k_range[0], settings.k_range[1] + 1)


def evaluate_classes(space: SenseSpace, gold: VerbClasses, settings: Evaluate, advance: Advance) -> list[Result]:
    """The scores at the gold k, at the k with the best printed F1, and at each k of the sweep."""
    truth = membership(space.verbs, gold.classes)
    repeats = range(settings.seeds)

    def measure(k: int) -> list[Scores]:
        return [scores(space.clusters(k, repeat), truth) for repeat in repeats]

    def by_chance(k: int) -> list[Scores]:
        return [chance(space.clusters(k, repeat), truth, repeat) for repeat in repeats]

    gold_k = min(len(gold.classes), space.size)
    sweep = sorted({min(k, space.size) for k in sweep_range(settings)})
    measured = {}
    for k, found in _on_all_cores(measure, sorted({gold_k, *sweep})):
        measured[k] = found
        advance(k in sweep)
    advance(len(sweep_range(settings)) - len(sweep))
    best_k = max(sweep, key=lambda k: np.mean([each["printed_f1"] for each in measured[k]]))
    chances = dict(_on_all_cores(by_chance, sorted({gold_k, best_k})))

    results = []
    for choice, k in [(GOLD_K, gold_k), (TUNED_K, best_k), *((None, k) for k in sweep)]:
        for metric in measured[k][0]:
            values = [each[metric] for each in measured[k]]
            expected = float(np.mean([each[metric] for each in chances[k]])) if choice else None
            spread = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
            results.append(Result(choice, k, metric, float(np.mean(values)), spread, expected))
    return results


def _on_all_cores(function: Callable[[int], list[Scores]], ks: list[int]) -> Iterator[tuple[int, list[Scores]]]:
    with threadpool_limits(1), ThreadPoolExecutor(cpu_count()) as executor:
        yield from zip(ks, executor.map(function, ks), strict=True)
