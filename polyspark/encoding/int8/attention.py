"""Self-attention for sentences, which are too short for a general kernel to get up to speed.

Sixteen queries lie side by side in the lanes, so their softmax needs no step across lanes.
"""

import math

from polyspark.compute.compiling import compiled_in_place, inlined
from polyspark.compute.simd_floats import (
    LANES,
    fit_polynomial,
    larger,
    load,
    polynomial,
    power_of_two,
    rounded,
    spread,
    store,
)
from polyspark.compute.small_products import TILE, multiply_tile
from polyspark.encoding.int8.rounding import Floats, Places, aligned

_POWER = fit_polynomial(lambda t: 2 ** (t / 2), degree=5)


def attend(values: Floats, scales: Floats, bias: Floats, lengths: Places, heads: int) -> Floats:
    """Row r's query, key and value are values[r] * scales[r] + bias."""
    size, room = len(bias) // 3 // heads, int(lengths.max()) + LANES
    out, head = aligned(len(scales), heads * size), aligned(3, room, size)
    head[:] = 0  # rows past a sentence's end are multiplied too, and leftovers could be slow to
    _attend(values, scales, bias, lengths, head, aligned(size, LANES), aligned(room, LANES), aligned(LANES, size), out)
    return out


@inlined
def _softmax(scores: Floats, keys: int, factor: float) -> None:
    peak, total = load(scores, 0), spread(0)
    for at in range(0, keys * LANES, LANES):
        peak = larger(peak, load(scores, at))
    for at in range(0, keys * LANES, LANES):
        exponent = larger((load(scores, at) - peak) * factor, -60)
        weight = power_of_two(rounded(exponent)) * polynomial(_POWER, (exponent - rounded(exponent)) * 2)
        store(scores, at, weight)
        total = total + weight
    inverse = 1 / total
    for at in range(0, keys * LANES, LANES):
        store(scores, at, load(scores, at) * inverse)


@compiled_in_place
def _attend(
    values: Floats,
    scales: Floats,
    bias: Floats,
    lengths: Places,
    head: Floats,
    queries: Floats,
    scores: Floats,
    mixed: Floats,
    out: Floats,
) -> None:
    width, (_, room, size), start = out.shape[1], head.shape, 0
    factor = math.log2(math.e) / math.sqrt(size)
    for length in lengths:
        for column in range(0, width, size):
            for row in range(length):
                scale = spread(scales[start + row])
                for part in range(3):
                    for at in range(0, size, LANES):
                        source = part * width + column + at
                        lanes = load(values, (start + row) * 3 * width + source) * scale + load(bias, source)
                        store(head, (part * room + row) * size + at, lanes)
            for first in range(0, length, LANES):
                count, block = min(LANES, length - first), head[0, first:]
                for at in range(size):
                    for lane in range(LANES):
                        queries[at, lane] = block[lane, at]
                for key in range(0, length, TILE):
                    multiply_tile(head[1], key, queries, 0, size, scores)
                _softmax(scores, length, factor)
                for query in range(0, count, TILE):
                    for at in range(0, size, LANES):
                        multiply_tile(scores.T, query, head[2], at, length, mixed)
                for query in range(count):
                    for at in range(0, size, LANES):
                        store(out, (start + first + query) * width + column + at, load(mixed, query * size + at))
        start += length
