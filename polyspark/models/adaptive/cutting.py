"""From a word's uses, as points of length 1, to groups: a tree by average linkage, and a cut chosen for the word."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels, by_size

Doubles = NDArray[np.float64]

_MOST_SPLITS = 12  # that are tried in one tree; the best cut seldom has half as many
_GOOD_ENOUGH = 0.8  # of the best cut's fit. The best itself tends to split a word's main sense.
# How far two senses lie apart at least, as a share of the usual distance between two uses of a word.
LEAST_GAP = 0.2
_LEAST_INNER_GAP = 0.35  # for the parts of a group, which the first cut has left together
_LEAST_COHESION = 0.1  # by so much a group's uses are nearer to each other than to those of any other group


class Limits(NamedTuple):
    """What a group of uses needs to be a sense."""

    size: int
    spread: float  # the usual distance between two uses of a word, in which gaps are measured


def least_size(contexts: int) -> int:
    """Return how many of so many contexts make a sense. It grows so slowly that more text brings out rarer senses."""
    return round(math.log2(contexts) - 3.5)


def cosines_of(points: NDArray[np.floating]) -> Doubles:
    """Return the cosines of all pairs. They are products of whole numbers, and so the same on every machine."""
    grid = np.rint(points.astype(np.float64) * 2**20)
    return grid @ grid.T / 2**40


def spread_of(points: NDArray[np.floating]) -> float:
    """Return the mean cosine distance between two different points; 0 if there is only one."""
    size = len(points)
    if size < 2:
        return 0.0
    sum_of_cosines = float(np.square(points.sum(axis=0, dtype=np.float64)).sum()) - size
    return max(1 - sum_of_cosines / (size * (size - 1)), 0.0)


def tree_of(cosines: Doubles) -> Doubles:
    """Return the tree of two or more points by average linkage, in the layout of scipy's `linkage`."""
    from scipy.cluster.hierarchy import linkage  # slow to import

    return linkage(np.maximum(1 - cosines[np.triu_indices(len(cosines), 1)], 0), "average")


def chosen_cut(cosines: Doubles, limits: Limits, least_gap: float = LEAST_GAP) -> Labels:
    """Return each point's group, the largest first, in the cut that suits these points. That may be one group."""
    cuts = _cuts(cosines, limits.size)
    if not cuts:
        return np.zeros(len(cosines), np.int64)
    fits = np.array([_fit(cosines, cut) for cut in cuts])
    coarsest_good = cuts[int(np.argmax(fits >= _GOOD_ENOUGH * fits.max()))]
    groups = _join_close_groups(cosines, coarsest_good, least_gap, limits.spread)
    if not groups.any():
        return groups
    # A rare sense barely moves the fit of the whole, so each group is searched again.
    labels = np.empty_like(groups)
    next_label = 0
    for group in range(groups.max() + 1):
        members = np.flatnonzero(groups == group)
        parts = chosen_cut(cosines[np.ix_(members, members)], limits, _LEAST_INNER_GAP)
        labels[members] = next_label + parts
        next_label += int(parts.max()) + 1
    return by_size(labels)


def cut_at(cosines: Doubles, distance: float, least: int) -> Labels:
    """Return each point's group, the largest first, in the cut at a cosine distance."""
    if len(cosines) < 2:
        return np.zeros(len(cosines), np.int64)
    return _cut(cosines, tree_of(cosines), distance, least)


def _cut(cosines: Doubles, tree: Doubles, height: float, least: int) -> Labels:
    """Return the groups below a height. The points of those with fewer than `least` join the nearest other."""
    from scipy.cluster.hierarchy import fcluster

    groups = by_size(fcluster(tree, height, "distance"))
    large = max(int(np.sum(np.bincount(groups) >= least)), 1)
    members = groups[:, None] == np.arange(large)
    strays = np.flatnonzero(groups >= large)
    groups[strays] = np.argmax(cosines[strays] @ members / members.sum(axis=0), axis=1)
    return groups


def _cuts(cosines: Doubles, least: int) -> list[Labels]:
    """Return the cuts just below each of the highest forks with two large branches, the coarsest first."""
    size = len(cosines)
    if size < 2 * least:
        return []
    tree = tree_of(cosines)
    node_sizes = np.concatenate([np.ones(size), tree[:, 3]])
    smaller_branch = node_sizes[tree[:, :2].astype(np.intp)].min(axis=1)
    heights = tree[smaller_branch >= least, 2][::-1][:_MOST_SPLITS]
    cuts = [_cut(cosines, tree, np.nextafter(height, -1), least) for height in heights]
    return [cut for cut in cuts if cut.any()]


def _pair_sums(cosines: Doubles, groups: Labels) -> tuple[Doubles, Doubles]:
    """Return, for each two groups, the sum of the cosines between their different points, and the number of those."""
    members = np.eye(groups.max() + 1)[groups]
    sizes = members.sum(axis=0)
    selves = np.diag(np.diag(cosines) @ members)
    return members.T @ cosines @ members - selves, np.outer(sizes, sizes) - np.diag(sizes)


def _fit(cosines: Doubles, groups: Labels) -> float:
    """Return the correlation, over all pairs, of being in one group with the cosine, times the cosines' deviation."""
    sums, pairs = _pair_sums(cosines, groups)
    together = np.trace(pairs) / pairs.sum()
    lead = np.trace(sums) / max(np.trace(pairs), 1) - sums.sum() / pairs.sum()
    return float(lead * math.sqrt(together / (1 - together)))


def _join_close_groups(cosines: Doubles, groups: Labels, least_gap: float, spread: float) -> Labels:
    """Join the two closest groups for as long as their gap is too small.

    The gap is how much nearer two uses are within the groups than across them. Chance does not widen it for a small
    group, as it would the distance between the centres. A group of unrelated strays counts as having none.
    """
    while groups.any():
        sums, pairs = _pair_sums(cosines, groups)
        across = sums / np.maximum(pairs, 1)
        within = np.where(np.diag(pairs) > 0, np.diag(across), 1)
        gaps = ((within[:, None] + within) / 2 - across) / spread
        cohesion = (np.minimum(within[:, None], within) - across) / spread
        gaps = np.where(cohesion < _LEAST_COHESION, np.minimum(gaps, cohesion), gaps)
        np.fill_diagonal(gaps, np.inf)
        one, other = np.unravel_index(gaps.argmin(), gaps.shape)
        if gaps[one, other] > least_gap:
            break
        groups = by_size(np.where(groups == one, other, groups))
    return groups
