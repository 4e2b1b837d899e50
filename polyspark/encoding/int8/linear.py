"""An 8-bit linear layer that gives the targets' rows about 15 bits.

With x = x' + dx and w = w' + dw, where x' and w' are rounded, every row gets x'w'. A target's also gets dx w' and
x' dw, with the remainders rounded in finer steps.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_in_place
from polyspark.compute.simd_floats import LANES
from polyspark.encoding.int8.rounding import FINER, ZERO, Floats, Places, Rounded
from polyspark.encoding.int8.sums import Sums


def fits_int8(head_size: int, *widths: int) -> bool:
    """Return whether the compiled loops can take heads of this size and linear layers with these numbers of inputs."""
    return head_size % LANES == 0 and all(width % (2 * LANES) == 0 for width in widths)


class Int8Linear:
    """A linear layer whose weights, and what rounding left of them, are held in 8 bits."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        count = len(weight)
        # Every row of the weights is rounded as a target's is, so the remainders follow the codes.
        codes, _, scales, *_ = Rounded.of(weight.numpy(), np.arange(count))
        signed = (codes ^ ZERO).view(np.int8)
        weights, remainders = signed[:count], signed[count : 2 * count]
        if _sums_overflow():
            self._weights, self._remainders = _packed_in_seven_bits(weights, remainders, scales)
        else:
            self._weights, self._remainders = _packed(weights, scales), _packed(remainders, scales)
        self._bias = bias.numpy()

    def __call__(self, rows: torch.Tensor | Rounded, targets: torch.Tensor | None) -> Sums:
        """Apply the layer. `targets` holds the numbers of the targets' rows, and is None if all rows are targets."""
        places = (
            np.arange(len(rows.slots if isinstance(rows, Rounded) else rows)) if targets is None else targets.numpy()
        )
        given = rows if isinstance(rows, Rounded) else Rounded.of(rows.numpy(), places)
        # This gives x'w' for all rows, and after them dx w' for the targets. The second product is their x' dw.
        values = _product(given.codes, self._weights)
        _refine(values, values[len(given.slots) :], _product(given.target_codes, self._remainders), places)
        return Sums(values, given.scales, self._bias, places)


def _packed(codes: NDArray[np.int8], scales: Floats) -> tuple[Any, ...]:
    """Return weights as oneDNN takes them: in its own layout, with their scales and zero points."""
    packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(codes), [1024, codes.shape[1]])
    return packed, torch.from_numpy(scales), torch.zeros(len(scales), dtype=torch.long)


@cache
def _sums_overflow() -> bool:
    """Return whether two products of full bytes overflow, as they do without VNNI, which adds them in 16 bits."""
    size = 2 * LANES
    largest = _packed(np.full((size, size), 127, np.int8), np.ones(size, np.float32))
    return bool(_product(np.full((size, size), ZERO + 127, np.uint8), largest)[0, 0] != size * 127 * 127)


def _packed_in_seven_bits(
    weights: NDArray[np.int8], remainders: NDArray[np.int8], scales: Floats
) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Return the weights and their remainders packed, after rounding both again in steps that are twice as large."""
    halved = (weights + remainders * np.float32(1 / FINER)) / 2
    rounded = np.rint(halved)
    left_over = np.rint((halved - rounded) * (FINER / 2))
    return _packed(rounded.astype(np.int8), 2 * scales), _packed(left_over.astype(np.int8), 4 * scales)


def _product(codes: NDArray[np.uint8], weights: tuple[Any, ...]) -> Floats:
    """Return the product of rounded rows with packed weights. The rows' own scales are still to be applied."""
    # oneDNN has one scale for all rows. Ours come after it, so no row depends on its batch.
    return torch.ops.onednn.qlinear_pointwise(
        torch.from_numpy(codes), 1.0, ZERO, *weights, None, 1.0, 0, torch.float32, "none", [], ""
    ).numpy()


@compiled_in_place
def _refine(values: Floats, of_inputs: Floats, of_weights: Floats, targets: Places) -> None:
    """Add to each target's row the products that hold the remainders of its inputs and of the weights."""
    for slot in range(len(targets)):
        row = values[targets[slot]]
        for column in range(len(row)):
            row[column] += (of_inputs[slot, column] + of_weights[slot, column]) * np.float32(1 / FINER)
