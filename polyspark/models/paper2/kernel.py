"""Skip-gram with negative sampling: the one update that every model trains with.

A window's words share their negatives (Ji et al. 2016), which turns the update into three small
matrix products. Threads write to the same matrices without locks, as in word2vec.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_in_place, compiled_sums, inlined
from polyspark.compute.simd_floats import LANES
from polyspark.compute.small_products import TILE, dot_tile, multiply_tile
from polyspark.models.index.uses import END, Floats, Ids
from polyspark.models.paper2.joint import CRP, JointSenses, choose_sense


class Network(NamedTuple):
    inputs: Floats  # the word vectors, and after them the rows of a joint model's senses
    outputs: Floats
    keep: Floats  # for each word, the chance that a use survives subsampling
    noise: Ids  # words in proportion to their count to the power of 3/4
    window: int
    negatives: int


@compiled_sums
def train(network: Network, senses: JointSenses, tokens: Ids, rates: tuple[float, float], seed: int) -> None:
    """One pass over `tokens`, with the learning rate falling from the first of `rates` to the second."""
    np.random.seed(seed)  # numba keeps a generator for each thread
    inputs, outputs, keep, noise, window, negatives = network
    words, rows = np.empty(len(tokens), np.int32), np.empty(len(tokens), np.int32)
    input_rows, output_rows = np.empty(4 * window, np.int32), np.empty(1 + negatives, np.int32)
    scratch = _scratch(len(input_rows), len(output_rows), inputs.shape[1])

    length = 0
    for at, token in enumerate(tokens):
        if token != END:
            words[length] = token
            length += np.random.random() < keep[token]
            continue
        rate = np.float32(rates[0] + (rates[1] - rates[0]) * at / len(tokens))
        for i in range(length):
            rows[i] = words[i]
            if senses.method and senses.target_of[words[i]] >= 0:
                rows[i] = choose_sense(senses, inputs, outputs, words[:length], i, np.random.randint(window) + 1)
        for centre in range(length):
            radius, count = np.random.randint(window) + 1, 0
            for i in range(max(centre - radius, 0), min(centre + radius + 1, length)):
                if i != centre:
                    input_rows[count] = rows[i]
                    count += 1
                    if senses.method == CRP and rows[i] != words[i]:  # new senses copy the global vector
                        input_rows[count] = words[i]
                        count += 1
            output_rows[0] = words[centre]
            for i in range(1, len(output_rows)):
                output_rows[i] = noise[int(np.random.random() * len(noise))]
            if count:
                _update(inputs, outputs, input_rows[:count], output_rows, rate, scratch)
        length = 0


class _Scratch(NamedTuple):
    left: Floats
    right: Floats
    step: Floats
    errors: Floats


@compiled_sums
def _scratch(inputs: int, outputs: int, dimensions: int) -> _Scratch:
    rows, width = max(inputs, outputs) + TILE, dimensions + -dimensions % LANES
    room = np.zeros(3 * rows * width + LANES, np.float32)
    matrices = room[LANES - np.intp(room.ctypes.data) // 4 % LANES :]  # from the start of a cache line
    matrices = matrices[: 3 * rows * width]
    each = matrices.reshape(3, rows, width)
    return _Scratch(each[0], each[1], each[2], np.zeros((rows, rows), np.float32))


@compiled_in_place
def _update(
    inputs: Floats, outputs: Floats, input_rows: Ids, output_rows: Ids, rate: np.float32, scratch: _Scratch
) -> None:
    """Each input learns to predict the first output and not the others."""
    left, right, step, errors = scratch
    _gather(inputs, input_rows, left)
    _gather(outputs, output_rows, right)
    for first in range(0, len(output_rows), TILE):
        for i in range(len(input_rows)):
            dot_tile(left, i, right, first, errors)
    for i in range(len(input_rows)):
        for j in range(len(output_rows)):
            errors[i, j] = -rate * _sigmoid(errors[i, j]) * (j == 0 or output_rows[j] != output_rows[0])
        errors[i, 0] += rate
    _add_product(inputs, input_rows, errors, right, len(output_rows), step)
    _add_product(outputs, output_rows, errors.T, left, len(input_rows), step)


_REACH, _STEPS = 8, 128
_SIGMOID: NDArray[np.float32] = (1 / (1 + np.exp(-np.linspace(-_REACH, _REACH, 2 * _REACH * _STEPS + 1)))).astype("f4")


@inlined
def _sigmoid(x: float) -> np.float32:
    return _SIGMOID[int((min(x, _REACH) if x > -_REACH else -_REACH) * _STEPS + _REACH * _STEPS + 0.5)]


@inlined
def _gather(matrix: Floats, rows: Ids, out: Floats) -> None:
    for i in range(len(rows)):
        row = rows[i]
        for d in range(matrix.shape[1]):
            out[i, d] = matrix[row, d]


@inlined
def _add_product(matrix: Floats, rows: Ids, errors: Floats, others: Floats, count: int, step: Floats) -> None:
    for first in range(0, len(rows), TILE):
        for column in range(0, step.shape[1], LANES):
            multiply_tile(errors, first, others, column, count, step)
    for i in range(len(rows)):
        row = rows[i]
        for d in range(matrix.shape[1]):
            matrix[row, d] += step[i, d]
