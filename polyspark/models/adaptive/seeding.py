"""Starts a verb's senses from labelled examples. The uses that fit none of them stay in further senses."""

from collections.abc import Sequence

import numpy as np

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels
from polyspark.models.adaptive.draft import Draft
from polyspark.models.adaptive.finding import centre_of, points_of
from polyspark.models.adaptive.teaching import cells_of
from polyspark.store.edits import NamedSense

_FARTHEST = 1.2  # a cell's mean distance from a seed that it fits, in units of the spread
_NO_SEED = -1


def plant_seeds(draft: Draft, seeds: Sequence[NamedSense]) -> None:
    """Make a sense of each seed and the uses that fit it. One that no use fits waits for a later update."""
    state = draft.state
    fitting = _fitting_seeds(draft, np.array([centre_of(draft, seed) for seed in seeds]))
    by_label = {label: sense for sense, label in state.labels.items() if sense not in state.dropped}
    # What is left of an induced sense may mean something else, so its id goes to the sense that overlaps it most.
    for sense in draft.senses():
        if sense not in state.labels and sense not in state.dropped:
            draft.join(draft.new_sense(), sense)
    for number, seed in enumerate(seeds):
        assert seed.label is not None
        sense = by_label.get(seed.label) or draft.new_sense()
        keys = list(points_of(draft, [example.key for example in seed.examples]))
        draft.add_part(sense, np.flatnonzero((fitting == number) & ~draft.is_taught()), keys)
        state.labels[sense], by_label[seed.label] = seed.label, sense
        state.shaped.append(sense)


def _fitting_seeds(draft: Draft, centres: Floats) -> Labels:
    """Return each row's seed, if it has one. Whole cells decide, as one use against one example tells little."""
    points, senses = draft.uses.points, draft.sense_of_rows()
    nearest, fits = np.zeros(len(points), np.int64), np.zeros(len(points), bool)
    for rows in cells_of(points):
        distances = (1 - centres @ points[rows].mean(axis=0)) / draft.uses.spread
        nearest[rows], fits[rows] = distances.argmin(), distances.min() < _FARTHEST
    for sense in draft.senses():
        left = (senses == sense) & ~fits
        if left.sum() < draft.uses.least and fits[senses == sense].any():  # too few to stay a sense
            fits |= left
    return np.where(fits & ~np.isin(senses, draft.state.dropped), nearest, _NO_SEED)
