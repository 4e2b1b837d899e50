"""Global k-means over senses, and how well its clusters match gold classes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from polyspark.config import Evaluate
from polyspark.corpus.german import ComplexVerb
from polyspark.evaluation.fuzzy import best_fuzzy_clusters
from polyspark.evaluation.gold import VerbClasses
from polyspark.evaluation.lexicon import Lexicon
from polyspark.evaluation.metrics import Membership, Scores, bcubed_by_verb, chance, harmonic_mean, membership, scores
from polyspark.evaluation.results import Result, Score, paired_bootstrap
from polyspark.parallel import map_threads
from polyspark.senses.kmeans import KMeans, Labels, unit_length
from polyspark.store.fingerprint import seed_for

GOLD_K, TUNED_K = "gold", "tuned on gold"
_RESTARTS = 3


class SenseSpace:
    """The senses of some verbs, ready to be clustered."""

    def __init__(self, lexicon: Lexicon, verbs: Sequence[str], seed: int) -> None:
        inventory = lexicon.inventory
        self.verbs, self._seed = verbs, seed
        self.points = lexicon.vectors if list(inventory.verbs) == verbs else lexicon.vectors[lexicon.rows_of_all(verbs)]
        if inventory.words is not None:  # the length of a skip-gram vector tells of frequency, not of meaning
            self.points = unit_length(self.points)
        self._verb_of_sense = np.repeat(np.arange(len(verbs)), [inventory.verbs[verb].rows for verb in verbs])
        self._kmeans = KMeans(self.points)

    def seed(self, repeat: int) -> int:
        return seed_for(self._seed, f"classes {repeat}")

    def labels(self, k: int, repeat: int = 0) -> Labels:
        return self._kmeans.fit(k, self.seed(repeat), _RESTARTS)

    def clusters(self, k: int, repeat: int) -> Membership:
        """A verb counts once in a cluster, however many of its senses are there."""
        labels = self.labels(k, repeat)
        clusters = np.zeros((len(self.verbs), labels.max() + 1), np.float32)
        clusters[self._verb_of_sense, labels] = 1
        return clusters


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
) -> list[Result]:
    """At the gold k, at the k with the best printed F1, and (with no `k_choice`) at each k of the sweep."""
    truth, repeats, senses = membership(space.verbs, gold.classes), range(settings.seeds), len(space.points)
    gold_k = min(len(gold.classes), senses)
    sweep = (
        sorted({min(k, senses) for k in range(settings.k_range[0], settings.k_range[1] + 1)})
        if settings.k_range
        else []
    )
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
    for choice, k in [*chosen.items(), *((None, k) for k in sweep)]:
        for metric in measured[k][0]:
            values = [each[metric] for each in measured[k]]
            expected = float(np.mean([each[metric] for each in chances[k]])) if choice else None
            spread = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
            comparison = None
            if baseline and (choice, metric) == (GOLD_K, "bcubed_f1"):
                ours = _bcubed_of_verbs([clusters(k, repeat) for repeat in repeats], truth)
                comparison = paired_bootstrap(len(truth), ours, _bcubed_of_verbs(baseline, truth), space.seed(0))
            results.append(Result(metric, float(np.mean(values)), coverage, spread, expected, k, choice, comparison))
    return results


def _bcubed_of_verbs(clusterings: list[Membership], truth: Membership) -> Score:
    """The mean over seeds, as a function of the verbs drawn. The clusterings themselves stay as they are."""
    by_verb = np.array([bcubed_by_verb(clusters, truth) for clusters in clusterings])

    def score(rows: NDArray[np.intp]) -> float:
        return float(np.mean([harmonic_mean(*pair) for pair in by_verb[:, :, rows].mean(axis=2)]))

    return score
