"""Global k-means over senses, and how well its clusters match gold classes."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import TypeAlias

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from scipy import sparse

from polyspark.clustering.kmeans import KMeans, means, unit_length
from polyspark.compute.threads import map_threads
from polyspark.config.settings import Evaluate
from polyspark.evaluation.comparison import compare_clusterings
from polyspark.evaluation.fuzzy import best_fuzzy_clusters
from polyspark.evaluation.gold.classes import VerbClasses
from polyspark.evaluation.metrics import Membership, Scores, bcubed_f1, chance, membership, scores
from polyspark.evaluation.results import Result
from polyspark.languages.base import ComplexVerb
from polyspark.senses.lexicon import Lexicon
from polyspark.store.fingerprint import seed_for

GOLD_K, TUNED_K = "gold", "tuned on gold"
_RESTARTS = 3

Degrees: TypeAlias = sparse.csr_array  # senses by classes, the largest first; a sense's sum to 1


class SenseSpace:
    """The senses of some verbs, ready to be clustered by k-means."""

    def __init__(self, lexicon: Lexicon, verbs: Sequence[str], seed: int) -> None:
        self.verbs, self._seed, self._lexicon = verbs, seed, lexicon
        self._rows = slice(None) if list(lexicon.inventory.verbs) == verbs else lexicon.rows_of_all(verbs)
        self.verb_of_sense = np.repeat(np.arange(len(verbs)), [lexicon.inventory.verbs[verb].rows for verb in verbs])
        self.shares = lexicon.shares[self._rows]

    @cached_property
    def points(self) -> NDArray[np.float32]:
        points = self._lexicon.vectors[self._rows]
        # The length of a skip-gram vector tells of frequency, not of meaning.
        return unit_length(points) if self._lexicon.inventory.words else points

    def seed(self, repeat: int) -> int:
        return seed_for(self._seed, f"classes {repeat}")

    def prepare(self, most_classes: int) -> None:
        """Whatever all numbers of classes share, before threads ask for it."""
        _ = self._kmeans

    def natural_k(self) -> int:
        return max(2, round(math.sqrt(len(self.verbs) / 2)))

    def degrees(self, k: int, repeat: int) -> Degrees:
        labels = self._kmeans.fit(k, self.seed(repeat), _RESTARTS)
        return sparse.csr_array((np.ones(len(labels), np.float32), (np.arange(len(labels)), labels)))

    def verb_closeness(self, k: int, repeat: int) -> NDArray[np.float32]:
        """Verbs by classes, when each verb is one vector: the mean of its senses by their shares."""
        points = self._pooling() @ self.points
        points -= points.mean(axis=0)
        centres = means(points, KMeans(points).fit(k, self.seed(repeat), _RESTARTS))
        return points @ centres.T - np.square(centres).sum(axis=1) / 2

    def clusters(self, k: int, repeat: int) -> Membership:
        """A verb counts once in a cluster, however many of its senses are there."""
        return ((self._pooling(np.ones(len(self.shares))) @ self.degrees(k, repeat)).toarray() > 0).astype(np.float32)

    def control(self, like: Membership, k: int, repeat: int) -> Membership:
        """One vector a verb, put in as many of its nearest clusters as `like` gives that verb."""
        ranks = np.argsort(np.argsort(-self.verb_closeness(k, repeat), axis=1, kind="stable"), axis=1)
        return (ranks < like.sum(axis=1, keepdims=True)).astype(np.float32)

    def _pooling(self, weights: NDArray[np.float64] | None = None) -> sparse.csr_array:
        """Verbs by senses."""
        weights = self.shares if weights is None else weights
        return sparse.csr_array((weights.astype(np.float32), (self.verb_of_sense, np.arange(len(weights)))))

    @cached_property
    def _kmeans(self) -> KMeans:
        return KMeans(self.points)


def subsets(gold: VerbClasses, complex_verbs: dict[str, ComplexVerb]) -> Iterator[tuple[str, VerbClasses]]:
    """The whole set and, for German, each particle whose verbs are only a part of it and span several classes."""
    yield "all", gold
    particles = {verb: parts.affix for verb, parts in complex_verbs.items() if parts.affix_kind == "particle"}
    present = sorted({particles[verb] for verb in gold.verbs if verb in particles})
    for particle in present if len(present) > 1 else []:
        classes = [tuple(verb for verb in members if particles.get(verb) == particle) for members in gold.classes]
        if sum(len(members) > 1 for members in classes) > 1:
            yield particle, VerbClasses(gold.name, tuple(filter(None, classes)))


def fuzzy_baseline(space: SenseSpace, gold: VerbClasses, settings: Evaluate) -> list[Membership]:
    seeds = [space.seed(repeat) for repeat in range(settings.seeds)]
    return best_fuzzy_clusters(space.points, len(gold.classes), membership(space.verbs, gold.classes), seeds)


def score_classes(
    space: SenseSpace, gold: VerbClasses, settings: Evaluate, baseline: list[Membership] | None
) -> tuple[list[Result], list[Membership]]:
    """At the gold k, at the k with the best printed F1, and (with no `k_choice`) at each k of the sweep.

    Also gives each seed's clusters at the gold k.
    """
    truth, repeats, senses = membership(space.verbs, gold.classes), range(settings.seeds), len(space.shares)
    gold_k = min(len(gold.classes), senses)
    sweep = (
        sorted({min(k, senses) for k in range(settings.k_range[0], settings.k_range[1] + 1)})
        if settings.k_range
        else []
    )
    space.prepare(max([gold_k, *sweep]))
    clusters = cache(space.clusters)

    def over_seeds(function: Callable[[int, int], Scores], ks: set[int]) -> dict[int, list[Scores]]:
        cases = [(k, repeat) for k in sorted(ks) for repeat in repeats]
        found = dict(zip(cases, map_threads(lambda case: function(*case), cases, cpu_count()), strict=True))
        return {k: [found[k, repeat] for repeat in repeats] for k in ks}

    measured = over_seeds(lambda k, repeat: scores(clusters(k, repeat), truth), {gold_k, *sweep})
    chosen = {GOLD_K: gold_k}
    if sweep:
        chosen[TUNED_K] = max(sweep, key=lambda k: sum(each["printed_f1"] for each in measured[k]))
    chances = over_seeds(lambda k, repeat: chance(clusters(k, repeat), truth, repeat), set(chosen.values()))

    results, coverage = [], len(space.verbs) / len(gold.verbs)
    found = [clusters(gold_k, repeat) for repeat in repeats]
    for choice, k in [*chosen.items(), *((None, k) for k in sweep)]:
        for metric in measured[k][0]:
            values = [each[metric] for each in measured[k]]
            expected = float(np.mean([each[metric] for each in chances[k]])) if choice else None
            spread = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
            comparison = None
            if baseline and (choice, metric) == (GOLD_K, "bcubed_f1"):
                comparison = compare_clusterings(found, baseline, truth, space.seed(0))[metric]
            results.append(Result(metric, float(np.mean(values)), coverage, spread, expected, k, choice, comparison))

    controls = [space.control(found[repeat], gold_k, repeat) for repeat in repeats]
    for metric, comparison in compare_clusterings(found, controls, truth, space.seed(0)).items():
        results.append(
            Result(f"control_{metric}", comparison.baseline_mean, coverage, None, None, gold_k, GOLD_K, comparison)
        )
    agreements = [bcubed_f1(a, b) for a, b in combinations(found, 2)]
    stability = float(np.mean(agreements)) if agreements else None
    return [*results, Result("stability", stability, coverage, k=gold_k, k_choice=GOLD_K)], found
