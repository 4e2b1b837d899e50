"""The paired bootstrap, which puts an interval on one model's gain over another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.evaluation.metrics import Doubles

_RESAMPLES = 1000

ScoreOfRows = Callable[[NDArray[np.intp]], float | None]  # of the items drawn; None where it is undefined
ScoresOfWeights = Callable[[Doubles], Doubles]  # from how often each item counts, resamples by items, to their scores


class Comparison(NamedTuple):
    """A baseline's score on the items that both models cover, and the gain over it with its 95% interval."""

    baseline_mean: float
    gain: float
    gain_low: float
    gain_high: float


def paired_bootstrap(items: int, model: ScoreOfRows, baseline: ScoreOfRows, seed: int) -> Comparison | None:
    """Compare two scores on the same resamples of the items. Return None if one is undefined on all the items."""
    ours, theirs = model(np.arange(items)), baseline(np.arange(items))
    if ours is None or theirs is None:
        return None
    random = np.random.default_rng(seed)
    gains = []
    for _ in range(_RESAMPLES):
        rows = random.integers(items, size=items)
        ours_resampled, theirs_resampled = model(rows), baseline(rows)
        if ours_resampled is not None and theirs_resampled is not None:
            gains.append(ours_resampled - theirs_resampled)
    return _comparison(ours, theirs, np.array(gains))


def weighted_bootstrap(items: int, model: ScoresOfWeights, baseline: ScoresOfWeights, seed: int) -> Comparison:
    """Compare two scores of clusterings, which take all the resamples at once, as weights of the items."""
    drawn = np.random.default_rng(seed).multinomial(items, np.full(items, 1 / items), _RESAMPLES)
    weights = np.vstack([np.ones(items), drawn])  # the first row is the items as they are
    ours, theirs = model(weights), baseline(weights)
    gains = ours - theirs
    # Centred on the gain itself, as an item that is drawn twice flatters the purity of a poor clustering.
    return _comparison(float(ours[0]), float(theirs[0]), gains[0] + gains[1:] - gains[1:].mean())


def _comparison(ours: float, theirs: float, resampled_gains: Doubles) -> Comparison:
    low, high = np.percentile(resampled_gains, [2.5, 97.5]).tolist()
    return Comparison(theirs, ours - theirs, low, high)
