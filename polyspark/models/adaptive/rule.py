"""The rule that gives any use of a verb one of its senses, with a confidence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, means, unit_length
from polyspark.models.adaptive.metric import Calibration
from polyspark.models.base import Picks
from polyspark.store.shards import in_first_row

RULE_COLUMNS = ("rule",)
_ROWS = pa.list_(pa.int64())
_STORED = pa.struct(
    {"centres": pa.binary(), "pinned": pa.binary(), "width": pa.int64()}
    | {"owners": _ROWS, "pinned_senses": _ROWS, "spread": pa.float64()}
)

# All in units of the spread.
_SAME_USE = 0.02  # the same text, encoded in other arithmetic, is closer than this
_WIDEST_MARGIN = 0.6  # a greater lead tells no more


class Rule(NamedTuple):
    """A verb's senses as regions: a use has the sense of the nearest centre, unless it is pinned to another.

    An induced sense has one centre. One that the user has merged or taught has several.
    """

    centres: Floats  # each is a mean of points, which is the shorter the more they differ
    owners: Labels  # each centre's sense, or `DROPPED`
    spread: float  # the unit of distances
    pinned: Floats  # the members that lie nearer to another sense's centre than to their own
    pinned_senses: Labels

    @classmethod
    def of_centres(cls, centres: Floats, spread: float, owners: Labels | None = None) -> Rule:
        """Return the rule that goes by some centres alone. By default each is a sense."""
        owners = np.arange(len(centres)) if owners is None else owners
        return cls(centres, owners, spread, centres[:0], np.zeros(0, np.int64))

    @classmethod
    def of_members(cls, points: Floats, labels: Labels, spread: float) -> Rule:
        """Return a rule that gives these points exactly these senses."""
        return cls.of_centres(means(points, labels), spread).pinning(points, labels)

    def pinning(self, points: Floats, labels: Labels) -> Rule:
        """Return the rule with those points pinned to their senses that its centres would give another."""
        misplaced = self.senses_of(points) != labels
        return self._replace(pinned=points[misplaced], pinned_senses=labels[misplaced])

    @classmethod
    def from_table(cls, senses: pa.Table) -> Rule:
        """Return the rule in a verb's stored senses."""
        stored = senses["rule"][0].as_py()
        centres, pinned = (
            np.frombuffer(stored[name], np.float32).reshape(-1, stored["width"]) for name in ("centres", "pinned")
        )
        owners, pinned_senses = (np.array(stored[name], np.int64) for name in ("owners", "pinned_senses"))
        return cls(centres, owners, stored["spread"], pinned, pinned_senses)

    def columns(self) -> dict[str, pa.Array]:
        """Return the rule as it is stored with the senses."""
        stored = {
            "centres": self.centres.astype(np.float32).tobytes(),
            "owners": self.owners,
            "spread": self.spread,
            "pinned": self.pinned.astype(np.float32).tobytes(),
            "pinned_senses": self.pinned_senses,
            "width": self.centres.shape[1],
        }
        return {"rule": in_first_row(stored, _STORED, self.senses)}

    @property
    def senses(self) -> int:
        """The number of senses."""
        return int(self.owners.max()) + 1

    def senses_of(self, points: Floats) -> Labels:
        """Return each point's sense."""
        senses = self.owners[np.argmax(points @ unit_length(self.centres).T, axis=1)]
        if len(self.pinned):
            distances = 1 - points @ self.pinned.T
            is_pinned = distances.min(axis=1) < _SAME_USE * self.spread
            senses[is_pinned] = self.pinned_senses[distances[is_pinned].argmin(axis=1)]
        return senses

    def distances(self, points: Floats) -> Floats:
        """Return each point's mean distance from the members of each sense's nearest centre, in units of the spread."""
        from_centres = ((1 - points @ self.centres.T) / self.spread).astype(np.float32)
        return np.column_stack([from_centres[:, self.owners == sense].min(axis=1) for sense in range(self.senses)])

    def evidence(self, points: Floats, senses: Labels) -> Floats:
        """Return what a confidence rests on, with a row for each point and its sense.

        That is its distance from the sense, its lead over the next, how loose the sense is, and whether it is the only.
        """
        rows, distances = np.arange(len(points)), self.distances(points)
        own = distances[rows, senses]
        distances[rows, senses] = np.inf
        margin = np.minimum(distances.min(axis=1) - own, _WIDEST_MARGIN)
        looseness = (1 - np.square(self.centres).sum(axis=1)) / self.spread
        own_centres = np.where(self.owners == senses[:, None], points @ self.centres.T, -np.inf).argmax(axis=1)
        is_only = np.full(len(points), self.senses == 1)
        return np.column_stack([own, margin, looseness[own_centres], is_only]).astype(np.float32)

    def rate(self, points: Floats, senses: Labels, calibration: Calibration) -> Picks:
        """Return the points' senses, how likely each is to mean what most of its sense does, and which fit none."""
        log_odds = self.evidence(points, senses) @ np.array(calibration.weights) + calibration.bias
        confidence = np.exp(-np.logaddexp(0, -log_odds))  # scipy's `expit` is slow to import
        return Picks(senses, confidence, self.distances(points).min(axis=1) > calibration.novel_distance)
