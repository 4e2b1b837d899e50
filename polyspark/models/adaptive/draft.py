"""A verb's senses while an update or an edit changes them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.memory import Part, State, packed, unpacked
from polyspark.models.adaptive.rule import Rule
from polyspark.models.adaptive.uses import Uses
from polyspark.models.base import DROPPED

Rows = NDArray[np.intp]

_UNPLACED = 0  # no part has this serial
_WAKING_MARGIN = 0.4  # by so many spreads a use may lie farther from a part's centre than its members did
_LEAST_REMEMBERED = 1000  # of the contexts that have left the sample


class Draft:
    """A state of a verb's senses, applied to its present sample."""

    def __init__(self, state: State, uses: Uses, part_of: Labels) -> None:
        self.state, self.uses = state, uses
        self.part_of = part_of  # for each row
        self.arrivals: Flags = np.zeros(len(part_of), bool)  # the rows that the state did not know

    @classmethod
    def fresh(cls, uses: Uses) -> Draft:
        """Return the senses of a run from scratch."""
        labels, rule = uses.fresh
        parts = {uses.next_serial(): Part(sense=-uses.next_serial(), centre=packed(each)) for each in rule.centres}
        return cls(State(parts=parts, sample=uses.key, searched=len(labels)), uses, np.array(list(parts))[labels])

    @classmethod
    def resume(cls, state: State, uses: Uses) -> Draft:
        """Return the senses in which the state's members stay, and other contexts are placed."""
        part_of = np.array([state.members.get(context, _UNPLACED) for context in uses.ids.tolist()], np.int64)
        draft = cls(state.model_copy(deep=True), uses, part_of)
        for key in state.taught.keys() & uses.rows.keys():
            part_of[uses.rows[key]] = state.taught[key]
        draft.arrivals = part_of == _UNPLACED
        if state.sample != uses.key:
            draft.recentre([serial for serial, part in state.parts.items() if not part.centre])
            if not draft.drawing_parts():  # neither a member nor a centre is left to go on from
                return cls.fresh(uses)
            draft._place_arrivals()
            draft.recentre(state.parts)
            draft.state.sample = uses.key
        return draft

    def _place_arrivals(self) -> None:
        """Give each the nearest part. One that has no members left takes only uses like those that it had."""
        rows, parts = np.flatnonzero(self.arrivals), self.drawing_parts()
        centres, points = self._centres(parts), self.uses.points[rows]
        is_dormant = ~np.isin(parts, [*self.part_of.tolist(), *self.state.taught.values()])
        is_unlike = np.square(centres).sum(axis=1) - points @ centres.T > _WAKING_MARGIN * self.uses.spread
        is_barred = is_dormant & is_unlike
        cosines = np.where(is_barred, -np.inf, points @ unit_length(centres).T)
        self.part_of[rows] = np.array(parts)[cosines.argmax(axis=1)]
        if len(homeless := rows[is_barred.all(axis=1)]):
            serial = self.uses.next_serial()
            self.state.parts[serial] = Part(sense=self.new_sense(), was_opened=True)
            self.part_of[homeless] = serial

    # Looking

    def drawing_parts(self) -> list[int]:
        """Return the parts that a use can join."""
        return [serial for serial, part in self.state.parts.items() if part.centre]

    def nearest_parts(self, points: Floats) -> Labels:
        """Return the part whose centre is nearest to each point."""
        parts = self.drawing_parts()
        return np.array(parts)[np.argmax(points @ unit_length(self._centres(parts)).T, axis=1)]

    def sense_of_rows(self) -> Labels:
        """Return the number of each row's sense."""
        return np.array([self.state.parts[part].sense for part in self.part_of.tolist()], np.int64)

    def rows_of(self, sense: int) -> Rows:
        """Return the rows of a sense."""
        return np.flatnonzero(self.sense_of_rows() == sense)

    def senses(self) -> list[int]:
        """Return the senses that have members and are not dropped, the commonest first."""
        sizes = Counter(self.sense_of_rows().tolist())
        oldest_first = dict.fromkeys(part.sense for part in self.state.parts.values())
        present = sorted((sense for sense in oldest_first if sizes[sense]), key=lambda sense: -sizes[sense])
        # A verb is never without a sense, even if only noise is left of it.
        return [sense for sense in present if sense not in self.state.dropped] or present

    def is_taught(self) -> Flags:
        """Return for each row whether the user has given its sense."""
        rows = [self.uses.rows[key] for key in self.state.taught.keys() & self.uses.rows.keys()]
        return np.isin(np.arange(len(self.part_of)), rows)

    # Changing

    def new_sense(self) -> int:
        """Return a sense that has no part yet, and no number."""
        return -self.uses.next_serial()

    def add_part(self, sense: int, rows: Rows, taught: Collection[str] = (), *, was_opened: bool = False) -> int:
        """Move some rows, and the examples with the keys `taught`, into a new part of a sense. Return that part."""
        state, serial = self.state, self.uses.next_serial()
        rows = np.union1d(rows, [self.uses.rows[key] for key in taught if key in self.uses.rows]).astype(np.intp)
        moved = {key for key in state.taught if key in self.uses.rows and self.uses.rows[key] in rows} | set(taught)
        losers = {*self.part_of[rows].tolist(), *(state.taught[key] for key in moved if key in state.taught)}
        state.parts[serial] = Part(sense=sense, was_opened=was_opened)
        state.taught |= dict.fromkeys(sorted(moved), serial)
        self.part_of[rows] = serial
        # Those that have left a part which is now drawn otherwise are placed anew if they return.
        state.members = {context: part for context, part in state.members.items() if part not in losers}
        for part in losers:
            state.parts[part].centre = b""
        self.recentre([serial, *losers])
        return serial

    def join(self, sense: int, other: int) -> None:
        """Make all parts of another sense a sense's own. It takes the other's label only if it has none."""
        state = self.state
        if other == sense:
            return
        for part in state.parts.values():
            if part.sense == other:
                part.sense = sense
        if other in state.labels:
            state.labels.setdefault(sense, state.labels.pop(other))

    def recentre(self, parts: Collection[int]) -> None:
        """Put each of the parts' centres at the mean of its members and examples, if it has any."""
        for serial in parts:
            examples = [point for _, point in self._outside_examples([serial])]
            points = np.vstack([self.uses.points[self.part_of == serial], *examples])
            if len(points):
                self.state.parts[serial].centre = packed(points.mean(axis=0, dtype=np.float64))

    # Storing

    def snapshot(self) -> State:
        """Return the state as it is now."""
        present = dict(zip(self.uses.ids.tolist(), self.part_of.tolist(), strict=True))
        departed = [pair for pair in self.state.members.items() if pair[0] not in present]
        self.state.members = dict(departed[-max(len(present), _LEAST_REMEMBERED) :]) | present
        return self.state.model_copy(deep=True)

    def published(self) -> tuple[list[int], Labels, Rule]:
        """Return the senses' numbers, each row's place among those, and the rule that gives exactly that."""
        numbers, parts = self.senses(), self.state.parts
        places = dict.fromkeys(self.state.dropped, DROPPED) | {number: place for place, number in enumerate(numbers)}
        shown = [serial for serial in self.drawing_parts() if parts[serial].sense in places]
        owners = np.array([places[parts[serial].sense] for serial in shown], np.int64)
        labels = np.array([places[sense] for sense in self.sense_of_rows().tolist()], np.int64)
        examples = self._outside_examples(shown)
        points = np.vstack([self.uses.points, *(point for _, point in examples)])
        wanted = np.array([*labels, *(places[parts[serial].sense] for serial, _ in examples)], np.int64)
        return numbers, labels, Rule.of_centres(self._centres(shown), self.uses.spread, owners).pinning(points, wanted)

    def _centres(self, parts: list[int]) -> Floats:
        return np.array([unpacked(self.state.parts[serial].centre) for serial in parts])

    def _outside_examples(self, parts: Collection[int]) -> list[tuple[int, Floats]]:
        """Return the part and the point of each example that was taught to one of the parts and is not sampled."""
        outside = [(part, key) for key, part in self.state.taught.items() if key not in self.uses.rows]
        points = [(part, self.uses.point_of(key)) for part, key in outside if part in parts]
        return [(part, point) for part, point in points if point is not None]
