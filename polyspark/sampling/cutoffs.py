"""Learns from ids alone which contexts can no longer be sampled, so that their sentences are never copied."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

# A key is a verb's number and the leading bits of an id, so one sort orders both. Ids that agree in those bits
# count as one, which can only leave a cut-off higher than it need be.
_KEPT_BITS, _LOST_BITS = 36, 27


class Cutoffs:
    def __init__(self, most: int | None) -> None:
        """`most` contexts are wanted of each verb; None for all."""
        self._most = most
        self.ids: Integers = np.zeros(0, np.int64)  # by the verb's number; no context with a larger one is wanted
        self._keys = [np.zeros(0, np.int64)]

    def add_verbs(self, known: list[int]) -> None:
        self.ids = np.append(self.ids, known)

    def admit(self, numbers: Integers, ids: Integers) -> NDArray[np.intp]:
        """The rows that may still be sampled, now that these are known too."""
        rows = np.flatnonzero(ids <= self.ids[numbers])
        if self._most is None or not len(rows):
            return rows
        self._keys.append(numbers[rows] << _KEPT_BITS | ids[rows] >> _LOST_BITS)
        if 8 * sum(map(len, self._keys[1:])) > len(self._keys[0]) or len(self._keys) > 1000:
            self._tighten(self._most)
        return rows[ids[rows] <= self.ids[numbers[rows]]]

    def _tighten(self, most: int) -> None:
        keys = np.sort(np.concatenate(self._keys))
        keys = keys[np.diff(keys, prepend=-1) != 0]
        bounds = np.searchsorted(keys, np.arange(len(self.ids) + 1) << _KEPT_BITS)
        full = np.flatnonzero(np.diff(bounds) >= most)
        last = keys[bounds[full] + most - 1] - (full << _KEPT_BITS)
        self.ids[full] = np.minimum(self.ids[full], last << _LOST_BITS | (1 << _LOST_BITS) - 1)
        self._keys = [keys[np.arange(len(keys)) - np.repeat(bounds[:-1], np.diff(bounds)) < most]]
