"""An 8-bit matrix product that is accurate enough for BERT.

Plain int8 is too lossy, because a few huge activations set each row's scale. Turning inputs and
weights by the same rotation R leaves the product as it is, (xR)(wR)' = xw', and spreads those
outliers over the row, so that every entry uses most of its 8 bits.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from polyspark.compiled import compiled, inlined

Floats = NDArray[np.float32]

_STAGES = 4  # each mixes four entries, so an outlier is spread over 256
_GAIN = 2.0**_STAGES  # each stage doubles a row's length
_ZERO = 128  # the processor multiplies unsigned inputs by signed weights


class Int8Product:
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        # Random signs keep a row's mean from piling up in one entry.
        self._signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), weight.shape[1])
        codes, scales = _rotate_and_round(weight.numpy(), self._signs)
        signed = torch.from_numpy(codes.astype(np.int16) - _ZERO).to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(signed, [2048, weight.shape[1]])
        self._weight = (packed, torch.from_numpy(scales), torch.zeros(len(scales), dtype=torch.long))
        self._bias = bias

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        codes, scales = map(torch.from_numpy, _rotate_and_round(rows.numpy(), self._signs))
        # oneDNN has one scale for all rows. Ours come after it, so no row depends on its batch.
        sums = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, _ZERO, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, sums, scales[:, None], out=sums)


@inlined
def _hadamard_stage(source: Floats, out: Floats) -> None:
    """A 4-point Hadamard transform of the row's quarters, interleaved: orthogonal for any width 4n."""
    n = len(source) // 4
    a, b, c, d = source[:n], source[n : 2 * n], source[2 * n : 3 * n], source[3 * n :]
    for i in range(n):
        p, q, r, s = a[i] + b[i], a[i] - b[i], c[i] + d[i], c[i] - d[i]
        out[4 * i] = p + r
        out[4 * i + 1] = q + s
        out[4 * i + 2] = p - r
        out[4 * i + 3] = q - s


@compiled
def _rotate_and_round(rows: Floats, signs: Floats) -> tuple[NDArray[np.uint8], Floats]:
    count, width = rows.shape
    codes = np.empty((count, width), np.uint8)
    scales = np.empty(count, np.float32)
    row, spare = np.empty(width, np.float32), np.empty(width, np.float32)
    bits = row.view(np.int32)
    for r in range(count):
        for i in range(width):
            row[i] = rows[r, i] * signs[i]
        for _ in range(_STAGES // 2):
            _hadamard_stage(row, spare)
            _hadamard_stage(spare, row)
        # Magnitudes order as their bit patterns do, and only the integer maximum is vectorised.
        largest = np.int32(1 << 23)
        for i in range(width):
            largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
        step = np.int32(largest).view(np.float32) / np.float32(127)
        inverse = np.float32(1) / step
        for i in range(width):
            codes[r, i] = np.int32(np.rint(row[i] * inverse)) + _ZERO
        scales[r] = step / _GAIN
    return codes, scales
