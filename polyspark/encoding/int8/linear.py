"""An 8-bit linear layer that gives the targets' rows about 15 bits.

With x = x' + dx and w = w' + dw, where x' and w' are rounded, every row gets x'w'. A target's also gets dx w' and
x' dw, with the remainders rounded in finer steps.
"""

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
        self._weights, self._remainders = _packed(codes[:count], scales), _packed(codes[count : 2 * count], scales)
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


def _packed(codes: NDArray[np.uint8], scales: Floats) -> tuple[Any, ...]:
    """Return weights as oneDNN takes them: signed and in its own layout, with their scales and zero points."""
    signed = torch.from_numpy((codes ^ ZERO).view(np.int8))
    packed = torch.ops.onednn.qlinear_prepack(signed, [1024, codes.shape[1]])
    return packed, torch.from_numpy(scales), torch.zeros(len(scales), dtype=torch.long)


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
