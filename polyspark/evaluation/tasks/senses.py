"""How well a model's senses match gold senses: each score is a mean over verbs."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.evaluation.metrics import harmonic_mean
from polyspark.evaluation.results import Result, paired_bootstrap

METRICS = ("ari", "bcubed_f1", "v_measure", "paired_f1")
_SHUFFLES = 5

Doubles = NDArray[np.float64]


class TaggedVerb(NamedTuple):
    """A value for each scored use."""

    gold: Sequence[object]
    forms: Sequence[str]
    senses: Sequence[object]


def agreement(gold: Sequence[object], found: Sequence[object]) -> tuple[float, float, float, float]:
    """In the order of METRICS. Two partitions that are both one cluster, or both all singletons, score 1."""
    rows, columns = (np.unique(np.asarray(labels), return_inverse=True)[1] for labels in (gold, found))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    n, in_gold, in_found = len(rows), table.sum(axis=1), table.sum(axis=0)

    both, gold_pairs, found_pairs = (float((sizes * (sizes - 1)).sum()) for sizes in (table, in_gold, in_found))
    mean_pairs, expected = (gold_pairs + found_pairs) / 2, gold_pairs * found_pairs / max(n * (n - 1), 1)
    ari = (both - expected) / (mean_pairs - expected) if mean_pairs != expected else 1.0
    bcubed = harmonic_mean(float((table**2 / in_found).sum() / n), float((table**2 / in_gold[:, None]).sum() / n))
    joint, *apart = (-float((p * np.log(p)).sum()) for p in (table[table > 0] / n, in_gold / n, in_found / n))
    v_measure = max(2 - 2 * joint / sum(apart), 0.0) if sum(apart) else 1.0
    return ari, bcubed, v_measure, both / mean_pairs if mean_pairs else 1.0


def score_senses(verbs: list[TaggedVerb], coverage: float, seed: int) -> list[Result]:
    """Beside one sense a verb. Chance is the score after each verb's senses are shuffled among its uses."""
    if not verbs:
        return [Result("ari", None, 0.0)]
    random = np.random.default_rng(seed)
    ours = np.array([agreement(verb.gold, verb.senses) for verb in verbs])
    one_sense = np.array([agreement(verb.gold, [0] * len(verb.gold)) for verb in verbs])
    shuffled = [agreement(v.gold, random.permutation(np.asarray(v.senses)).tolist()) for v in verbs * _SHUFFLES]
    results = []
    for column, metric in enumerate(METRICS):
        model, baseline = (partial(_mean, each[:, column]) for each in (ours, one_sense))
        comparison = paired_bootstrap(len(verbs), model, baseline, seed)
        chance = float(np.mean(shuffled, axis=0)[column])
        results.append(Result(metric, float(ours[:, column].mean()), coverage, chance=chance, comparison=comparison))
    # A verb seen in one form only says nothing about inflection.
    inflected = [agreement(verb.forms, verb.senses)[0] for verb in verbs if len(set(verb.forms)) > 1]
    return [*results, Result("inflection_ari", float(np.mean(inflected)) if inflected else None, coverage, chance=0.0)]


def _mean(values: Doubles, rows: NDArray[np.intp]) -> float:
    return float(values[rows].mean())
