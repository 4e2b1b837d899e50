"""The rule that gives any use of a verb one of its senses, with a confidence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, means, unit_length
from polyspark.models.adaptive.metric import Calibration
from polyspark.models.base import Picks
from polyspark.store.shards import to_column, to_matrix

RULE_COLUMNS = ("centre", "pinned", "spread")

# All in units of the spread.
_SAME_USE = 0.02  # the same text, encoded in other arithmetic, is closer than this
_WIDEST_MARGIN = 0.6  # a greater lead tells no more


class Rule(NamedTuple):
    """A verb's senses as regions: a use has the sense of the nearest centre, unless it is pinned to another."""

    centres: Floats  # the mean of each sense's points, which is the shorter the more they differ
    spread: float  # the unit of distances
    pinned: Floats  # the members that lie nearer to another centre than to their own
    pinned_senses: Labels

    @classmethod
    def of_centres(cls, centres: Floats, spread: float) -> Rule:
        """Return the rule that goes by some centres alone."""
        return cls(centres, spread, centres[:0], np.zeros(0, np.int64))

    @classmethod
    def of_members(cls, points: Floats, labels: Labels, spread: float) -> Rule:
        """Return a rule that gives these points exactly these senses."""
        rule = cls.of_centres(means(points, labels), spread)
        misplaced = rule.senses_of(points) != labels
        return rule._replace(pinned=points[misplaced], pinned_senses=labels[misplaced])

    @classmethod
    def from_table(cls, senses: pa.Table) -> Rule:
        """Return the rule in a verb's stored senses."""
        centres, pinned = to_matrix(senses["centre"]), senses["pinned"].combine_chunks()
        width = centres.shape[1]
        owners = np.repeat(np.arange(len(centres)), np.diff(pinned.offsets.to_numpy()) // width)
        return cls(centres, senses["spread"][0].as_py(), pinned.flatten().to_numpy().reshape(-1, width), owners)

    def columns(self) -> dict[str, pa.Array]:
        """Return the rule as it is stored, with a row for each sense."""
        senses = range(len(self.centres))
        pinned = [self.pinned[self.pinned_senses == sense].ravel() for sense in senses]
        return {
            "centre": to_column(self.centres),
            "pinned": pa.array(pinned, pa.list_(pa.float32())),
            "spread": pa.array([self.spread for _ in senses], pa.float64()),
        }

    def senses_of(self, points: Floats) -> Labels:
        """Return each point's sense."""
        senses = np.argmax(points @ unit_length(self.centres).T, axis=1)
        if len(self.pinned):
            distances = 1 - points @ self.pinned.T
            is_pinned = distances.min(axis=1) < _SAME_USE * self.spread
            senses[is_pinned] = self.pinned_senses[distances[is_pinned].argmin(axis=1)]
        return senses

    def distances(self, points: Floats) -> Floats:
        """Return each point's mean distance from the members of each sense, in units of the spread."""
        return ((1 - points @ self.centres.T) / self.spread).astype(np.float32)

    def evidence(self, points: Floats, senses: Labels) -> Floats:
        """Return what a confidence rests on, with a row for each point and its sense.

        That is its distance from the sense, its lead over the next, how loose the sense is, and whether it is the only.
        """
        rows, distances = np.arange(len(points)), self.distances(points)
        own = distances[rows, senses]
        distances[rows, senses] = np.inf
        margin = np.minimum(distances.min(axis=1) - own, _WIDEST_MARGIN)
        looseness = (1 - np.square(self.centres).sum(axis=1)) / self.spread
        is_only = np.full(len(points), len(self.centres) == 1)
        return np.column_stack([own, margin, looseness[senses], is_only]).astype(np.float32)

    def rate(self, points: Floats, senses: Labels, calibration: Calibration) -> Picks:
        """Return the points' senses, how likely each is to mean what most of its sense does, and which fit none."""
        confidence = expit(self.evidence(points, senses) @ np.array(calibration.weights) + calibration.bias)
        return Picks(senses, confidence, self.distances(points).min(axis=1) > calibration.novel_distance)
