"""Finds recent uses that crowd together where hardly any earlier use lies.

A cut of all uses can pass over such a group, since it does not know which uses came when.
"""

import math

import numpy as np

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels
from polyspark.clustering.linking import distance_between
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.cutting import Limits, cosines_of, spread_of, tree_of
from polyspark.models.adaptive.draft import Rows

_MOST_LINKED = 500  # of the recent contexts, and as many of the others
_LEAST_RECENT_SHARE = 0.6  # of a group
_LARGEST_CHANCE = 1e-4  # that so many of a group's contexts would be recent, were those like the others
_LEAST_GAP = 0.1  # from every sense, in units of the spread; one new document on a known sense has less


def find_burst(points: Floats, is_recent: Flags, senses: Labels, limits: Limits) -> Rows | None:
    """Return the recent rows of the group that is the least likely to be chance, if it is a meaning of its own."""
    if is_recent.all() or is_recent.sum() < limits.size:
        return None
    linked = np.concatenate([np.flatnonzero(flags)[:_MOST_LINKED] for flags in (is_recent, ~is_recent)])
    groups = [linked[[row]] for row in range(len(linked))]
    for one, other, *_ in tree_of(cosines_of(points[linked])):
        groups.append(np.concatenate([groups[int(one)], groups[int(other)]]))

    all_recent, best, least_chance = int(is_recent[linked].sum()), None, _LARGEST_CHANCE
    for group in groups:
        recent = group[is_recent[group]]
        if len(recent) >= max(limits.size, _LEAST_RECENT_SHARE * len(group)):
            chance = _chance(len(recent), len(group), all_recent, len(linked))
            if chance < least_chance:
                best, least_chance = recent, chance
    if best is None:
        return None
    settled = (points[(senses == sense) & ~is_recent] for sense in np.unique(senses[~is_recent]))
    return best if all(_gap(points[best], each) > _LEAST_GAP * limits.spread for each in settled) else None


def _chance(recent: int, size: int, all_recent: int, contexts: int) -> float:
    """Return how likely so many contexts, drawn at random, are to hold at least so many recent ones."""
    ways = sum(math.comb(all_recent, n) * math.comb(contexts - all_recent, size - n) for n in range(recent, size + 1))
    return ways / math.comb(contexts, size)


def _gap(one: Floats, other: Floats) -> float:
    """Return how much nearer two uses are within the groups than across them."""
    return distance_between(one, other) - (spread_of(one) + spread_of(other)) / 2
