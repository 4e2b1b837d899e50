"""Parts of matrix products that are so small that BLAS would spend most of its time on laying them out.

Matrices that are read by lanes are contiguous, and all have room for whole tiles and lanes.
"""

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import inlined
from polyspark.compute.simd_floats import LANES, load, spread, store, total

Floats = NDArray[np.float32]

TILE = 8  # sums at once: enough to keep the multipliers busy


@inlined
def multiply_tile(left: Floats, first: int, right: Floats, column: int, depth: int, out: Floats) -> None:
    """TILE rows of `left` from the first, times LANES columns of `right`, into the same rows and columns of `out`."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = spread(0)
    rows = left[first:]
    for k in range(depth):
        lanes = load(right, k * right.shape[1] + column)
        s0, s1, s2, s3 = (
            s0 + lanes * rows[0, k],
            s1 + lanes * rows[1, k],
            s2 + lanes * rows[2, k],
            s3 + lanes * rows[3, k],
        )
        s4, s5, s6, s7 = (
            s4 + lanes * rows[4, k],
            s5 + lanes * rows[5, k],
            s6 + lanes * rows[6, k],
            s7 + lanes * rows[7, k],
        )
    for row, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(out, (first + row) * out.shape[1] + column, sums)


@inlined
def dot_tile(left: Floats, row: int, right: Floats, first: int, out: Floats) -> None:
    """A row of `left` with TILE rows of `right` from the first, into that row and those columns of `out`."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = spread(0)
    width = left.shape[1]
    for column in range(0, width, LANES):
        lanes, at = load(left, row * width + column), first * width + column
        s0, s1 = s0 + lanes * load(right, at), s1 + lanes * load(right, at + width)
        s2, s3 = s2 + lanes * load(right, at + 2 * width), s3 + lanes * load(right, at + 3 * width)
        s4, s5 = s4 + lanes * load(right, at + 4 * width), s5 + lanes * load(right, at + 5 * width)
        s6, s7 = s6 + lanes * load(right, at + 6 * width), s7 + lanes * load(right, at + 7 * width)
    for number, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        out[row, first + number] = total(sums)
