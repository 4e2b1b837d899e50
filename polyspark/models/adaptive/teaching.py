"""Which lines follow one that the user has given a sense, and so which lines are worth asking about.

A verb's uses fall into a few *cells*, which are finer than its senses. A cell's central line stands for all of it.
"""

import numpy as np

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import unit_length
from polyspark.clustering.linking import link_into
from polyspark.models.adaptive.draft import Draft, Rows

_CELLS = 10
_LEAST_MEAN_SIZE = 2


def cells_of(points: Floats) -> list[Rows]:
    """Return the rows of each cell, the largest cell first, and its central line first."""
    labels = link_into(points, min(_CELLS, len(points) // _LEAST_MEAN_SIZE), least=1)
    cells = [np.flatnonzero(labels == cell) for cell in range(labels.max() + 1)]
    by_centrality = [rows[np.argsort(-points[rows] @ points[rows].mean(axis=0), kind="stable")] for rows in cells]
    return sorted(by_centrality, key=len, reverse=True)


def lines_to_review(draft: Draft) -> list[int]:
    """Return the central rows of the cells that the user has neither answered for nor dropped."""
    is_done = draft.is_taught() | np.isin(draft.sense_of_rows(), draft.state.dropped)
    return [int(rows[0]) for rows in cells_of(draft.uses.points) if not is_done[rows[0]]]


def followers(draft: Draft, point: Floats, row: int | None) -> Rows:
    """Return the cell that a line stands for, if any, and the rows nearer to it than to their own cell's centre."""
    points, senses = draft.uses.points, draft.sense_of_rows()
    follows = np.zeros(len(points), bool)
    for rows in cells_of(points):
        stands_for_cell = rows[0] == row
        follows[rows] = stands_for_cell or points[rows] @ point > points[rows] @ unit_length(points[rows].mean(axis=0))
    # Of the senses that the user has worked on, only the line's own gives up any uses.
    theirs = {*draft.state.shaped, *draft.state.labels, *draft.state.dropped} - {None if row is None else senses[row]}
    return np.flatnonzero(follows & ~draft.is_taught() & ~np.isin(senses, list(theirs)))
