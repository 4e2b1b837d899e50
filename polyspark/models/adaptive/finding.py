"""Finds the sense that an edit names, by its examples, also among senses that were induced afresh."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import unit_length
from polyspark.models.adaptive.draft import Draft
from polyspark.models.adaptive.memory import packed
from polyspark.store.edits import NamedSense
from polyspark.store.senses import parts_of_id

_TAUGHT_VOTES = 10  # the user's own word outweighs all examples that were only typical
_OUTERMOST = 0.1
_MUCH_WIDER = 1.75  # a sense with so many times the share holds more than the user meant


class NotApplicableError(Exception):
    """An edit cannot be applied to the present senses. The message says why."""


def holder_of(draft: Draft, named: NamedSense) -> int:
    """Return the sense that has most of the examples. If the sample has nothing like them, it is a new, empty one."""
    state, votes = draft.state, Counter[int]()
    for example in named.examples:
        point = draft.uses.point_of(example.key)
        if example.key in state.taught:
            votes[state.parts[state.taught[example.key]].sense] += _TAUGHT_VOTES
        elif example.key in draft.uses.rows:
            votes[state.parts[draft.part_of[draft.uses.rows[example.key]]].sense] += 1
        elif point is not None:
            votes[state.parts[draft.nearest_parts(point[None])[0]].sense] += 1
    if not votes:
        raise NotApplicableError(f"the encoder sees the word in no example of {named.id}")
    sense, centre = votes.most_common(1)[0][0], centre_of(draft, named)
    is_in_sight = any(example.key in state.taught or example.key in draft.uses.rows for example in named.examples)
    if is_in_sight or _would_belong(draft, centre):
        return sense
    sense = draft.new_sense()
    state.parts[draft.add_part(sense, np.zeros(0, np.intp))].centre = packed(centre)
    return sense


def _would_belong(draft: Draft, centre: Floats) -> bool:
    """Return whether some examples lie as near to the nearest part's members as all but its outermost members do."""
    members = draft.uses.points[draft.part_of == draft.nearest_parts(centre[None])[0]]
    if len(members) < 2:
        return True
    likeness_to_others = (members @ members.sum(axis=0) - 1) / (len(members) - 1)
    return bool(centre @ members.mean(axis=0) >= np.quantile(likeness_to_others, _OUTERMOST))


def find_sense(draft: Draft, named: NamedSense, *, may_divide: bool) -> int:
    """Return a named sense. If it is now only a part of a much wider one, it is first cut out of that."""
    sense = holder_of(draft, named)
    if sense in draft.state.dropped:
        raise NotApplicableError(f"the uses of {named.id} have been dropped")
    rows = draft.rows_of(sense)
    if named.share is None or len(rows) <= _MUCH_WIDER * named.share * len(draft.part_of):
        return sense
    if may_divide:
        return divide(draft, sense, draft.uses.points[rows].mean(axis=0), named)
    if named.id is None or parts_of_id(named.id)[1] != sense:
        raise NotApplicableError(f"{named.id} was made by an edit that has been undone")
    return sense


def divide(draft: Draft, sense: int, centre: Floats, leaving: NamedSense) -> int:
    """Return a new sense of those of a sense's uses that are nearer to some examples than to a centre."""
    uses, rows = draft.uses, draft.rows_of(sense)
    other = centre_of(draft, leaving)
    leaves = uses.points[rows] @ unit_length(other) > uses.points[rows] @ unit_length(centre)
    leaves |= np.isin(rows, [uses.rows.get(example.key, -1) for example in leaving.examples])
    new = draft.new_sense()
    part = draft.state.parts[draft.add_part(new, rows[leaves])]
    part.centre = part.centre or packed(other)
    return new


def centre_of(draft: Draft, named: NamedSense) -> Floats:
    """Return the mean of a sense's examples."""
    points = points_of(draft, [example.key for example in named.examples])
    if not points:
        raise NotApplicableError(f"the encoder sees the word in no example of {named.id or repr(named.label)}")
    return np.mean(list(points.values()), axis=0)


def points_of(draft: Draft, keys: Sequence[str]) -> dict[str, Floats]:
    """Return the points of those examples that have one."""
    return {key: point for key in keys if (point := draft.uses.point_of(key)) is not None}
