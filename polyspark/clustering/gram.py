"""All dot products of some points, the same to the last bit on every processor and GPU.

The points are centred and scaled to integers of up to 20 bits. Their dot products are exact in float64,
so it does not matter in what order a BLAS adds, and equal points are at a distance of exactly 0.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

_BLOCK = 1024


def exact_gram(points: Floats, largest: int = 2**20) -> Floats:
    """Return all dot products of the points, once they are centred and rounded to integers up to `largest`."""
    grid = _to_grid(points, *centre_and_scale(points, largest))
    gram = np.empty((len(grid), len(grid)), np.float32)
    for start in range(0, len(grid), _BLOCK):
        rows, later = slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        gram[rows, rows] = grid[rows] @ grid[rows].T
        gram[rows, later] = grid[rows] @ grid[later].T
        gram[later, rows] = gram[rows, later].T
    return gram


def centre_and_scale(points: Floats, largest: int) -> tuple[Doubles, float]:
    """Return the points' mean, and the factor that takes their farthest coordinate from it to `largest`.

    This always runs on the CPU, because the mean is rounded, and so depends on the order of adding.
    """
    centre = points.mean(axis=0, dtype=np.float64)
    reach = np.maximum(points.max(axis=0) - centre, centre - points.min(axis=0)).max()
    return centre, largest / (reach or 1)


def _to_grid(points: Floats, centre: Doubles, scale: float) -> Doubles:
    grid = points - centre
    grid *= scale
    return np.rint(grid, out=grid)
