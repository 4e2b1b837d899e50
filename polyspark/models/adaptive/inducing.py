"""From the points of a word's sampled uses to their senses, and the rule that gives those."""

import math

import numpy as np

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, means
from polyspark.config.settings import AdaptiveSettings
from polyspark.models.adaptive.cutting import Limits, chosen_cut, cosines_of, cut_at, least_size, spread_of
from polyspark.models.adaptive.metric import Metric
from polyspark.models.adaptive.rule import Rule

_MOST_LINKED = 2000  # contexts; the others join the nearest sense
_ENOUGH_FOR_A_SPREAD = 5
_LEAST_SPREAD = 1e-6


def spread_for(metric: Metric, points: Floats) -> float:
    """Return the unit of a word's distances. An untrained metric has no usual one, so the word's own uses set it."""
    if metric.about:
        return metric.about.spread
    return max(spread_of(points), _LEAST_SPREAD) if len(points) >= _ENOUGH_FOR_A_SPREAD else 1.0


def find_senses(points: Floats, spread: float, settings: AdaptiveSettings, most: int) -> tuple[Labels, Rule]:
    """Return each point's sense, the commonest first, and the rule that gives exactly those."""
    linked = points[:_MOST_LINKED]  # they are in the order of their ids, which is random
    cosines, least = cosines_of(linked), least_contexts(len(linked), settings)
    if settings.distance is None:
        groups = chosen_cut(cosines, Limits(least, spread))
    else:
        groups = cut_at(cosines, settings.distance, least)
    centres = means(linked, groups)[:most]
    # A group can lose members to a nearer centre, and so become too small.
    least = least_contexts(len(points), settings)
    while True:
        labels = Rule.of_centres(centres, spread).senses_of(points)
        sizes = np.bincount(labels, minlength=len(centres))
        if len(centres) == 1 or sizes.min() >= least:
            order = np.argsort(-sizes, kind="stable")
            return np.argsort(order)[labels], Rule.of_centres(centres[order], spread)
        centres = np.delete(centres, sizes.argmin(), axis=0)


def least_contexts(contexts: int, settings: AdaptiveSettings) -> int:
    """Return how many of so many contexts a sense must have."""
    return max(settings.least_contexts, least_size(contexts), math.ceil(settings.least_share * contexts))
