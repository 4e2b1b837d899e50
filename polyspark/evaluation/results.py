"""What every evaluation gives: rows of scores, and a paired comparison with the single-sense baseline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000


class Comparison(NamedTuple):
    """On the items that both models cover: the baseline's score, and the gain over it with its 95% interval."""

    baseline_mean: float
    gain: float
    gain_low: float
    gain_high: float


class Result(NamedTuple):
    metric: str
    mean: float | None  # None where the model covers too little to be scored
    coverage: float
    sd: float | None = None
    chance: float | None = None
    k: int | None = None
    k_choice: str | None = None
    comparison: Comparison | None = None


Score = Callable[[NDArray[np.intp]], float | None]


def paired_bootstrap(items: int, model: Score, baseline: Score, seed: int) -> Comparison | None:
    """Both are scored on the same resamples of the items; a score that is undefined on one is None."""
    random = np.random.default_rng(seed)
    ours, theirs = model(np.arange(items)), baseline(np.arange(items))
    if ours is None or theirs is None:
        return None
    resampled = (
        (model(rows), baseline(rows)) for rows in (random.integers(items, size=items) for _ in range(RESAMPLES))
    )
    low, high = np.percentile([a - b for a, b in resampled if a is not None and b is not None], [2.5, 97.5])
    return Comparison(theirs, ours - theirs, float(low), float(high))
