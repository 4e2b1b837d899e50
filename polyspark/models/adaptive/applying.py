"""What each kind of edit does to a verb's senses."""

from itertools import combinations
from typing import NamedTuple

from polyspark.clustering.linking import distance_between, link_into
from polyspark.models.adaptive.draft import Draft, Rows
from polyspark.models.adaptive.finding import NotApplicableError, centre_of, divide, find_sense, holder_of
from polyspark.models.adaptive.seeding import plant_seeds
from polyspark.models.adaptive.teaching import followers
from polyspark.store.edits import Edit, NamedSense


class _Half(NamedTuple):
    """The smaller part of a sense."""

    rows: Rows
    is_large: bool  # enough to be a sense in a run from scratch
    distance: float  # from the rest


class Applier:
    """Applies edits to a draft. With `may_divide`, a named sense that is no longer one of its own is made so again."""

    def __init__(self, draft: Draft, *, may_divide: bool) -> None:
        self._draft, self._state, self._may_divide = draft, draft.state, may_divide

    def apply(self, edit: Edit) -> None:
        """Change the draft as an edit says, or raise `NotApplicableError`."""
        methods = {
            "merge": self._merge,
            "label": self._label,
            "move": self._move,
            "split": self._split,
            "senses": self._set_number,
            "drop": self._drop,
            "seed": self._seed,
        }
        methods[edit.kind](edit)

    def _find(self, named: NamedSense) -> int:
        return find_sense(self._draft, named, may_divide=self._may_divide)

    def _merge(self, edit: Edit) -> None:
        first, *others = map(self._find, edit.senses)
        for other in dict.fromkeys(others):
            self._draft.join(first, other)
        self._state.labelled_as[first] = edit.senses[0].id
        self._state.shaped.append(first)

    def _label(self, edit: Edit) -> None:
        state, named = self._state, edit.senses[0]
        sense = self._find(named)
        present = state.labels.pop(sense, None)
        if present not in (None, named.label, edit.text) and state.labelled_as.get(sense) != named.id:
            raise NotApplicableError(f"the uses of {named.id} are now in the sense labelled {present!r}")
        if edit.text:
            state.labels[sense], state.labelled_as[sense] = edit.text, named.id

    def _move(self, edit: Edit) -> None:
        assert edit.line is not None
        draft, key = self._draft, edit.line.key
        point = draft.uses.point_of(key)
        if point is None:
            raise NotApplicableError("the encoder cannot see the word in this line")
        sense = self._find(edit.senses[0]) if edit.senses else draft.new_sense()
        draft.add_part(sense, followers(draft, point, draft.uses.rows.get(key)), [key])

    def _split(self, edit: Edit) -> None:
        draft = self._draft
        if edit.halves:  # it was made before, and the same two senses are wanted again
            sense, other = (holder_of(draft, named) for named in edit.halves)
            if other == sense:
                other = divide(draft, sense, centre_of(draft, edit.halves[0]), edit.halves[1])
        else:
            sense, other = self._find(edit.senses[0]), draft.new_sense()
            half = self._smaller_half(sense)
            if half is None:
                raise NotApplicableError(f"{edit.senses[0].id} has too few different uses to be split")
            draft.add_part(other, half.rows)
        self._state.shaped += [sense, other]

    def _set_number(self, edit: Edit) -> None:
        """Join the closest senses, or split the widest, so that the result is nested with what there was."""
        assert edit.number is not None
        draft, points = self._draft, self._draft.uses.points
        senses = draft.senses()
        while len(senses) < edit.number:
            halves = [each for sense in senses if (each := self._smaller_half(sense))]
            if not halves:
                raise NotApplicableError(f"{edit.lemma} has only {len(senses)} different uses")
            draft.add_part(draft.new_sense(), max(halves, key=lambda half: (half.is_large, half.distance)).rows)
            senses = draft.senses()
        while len(senses) > edit.number:
            members = {sense: points[draft.rows_of(sense)] for sense in senses}
            draft.join(*min(combinations(senses, 2), key=lambda pair: distance_between(*(members[s] for s in pair))))
            senses = draft.senses()
        self._state.shaped += senses

    def _drop(self, edit: Edit) -> None:
        if holder_of(self._draft, edit.senses[0]) in self._state.dropped:
            return
        sense = self._find(edit.senses[0])
        if self._draft.senses() == [sense]:
            raise NotApplicableError(f"it is the only sense of {edit.lemma}; take the word out of the targets instead")
        self._state.dropped.append(sense)

    def _seed(self, edit: Edit) -> None:
        plant_seeds(self._draft, edit.senses)

    def _smaller_half(self, sense: int) -> _Half | None:
        """Return the uses that would leave a sense if it were split, and if possible enough for a sense."""
        uses, rows = self._draft.uses, self._draft.rows_of(sense)
        if len(rows) < 2:
            return None
        points = uses.points[rows]
        for least in (uses.least, 1):
            leaves = link_into(points, 2, least) == 1
            if leaves.any():
                return _Half(rows[leaves], least == uses.least, distance_between(points[leaves], points[~leaves]))
        return None
