"""The result of an 8-bit product, and the steps that can follow it. Each scales a row as it reads it."""

import math
from typing import NamedTuple

import numpy as np
import torch

from polyspark.compute.compiling import compiled_in_place, inlined
from polyspark.compute.simd_floats import (
    LANES,
    Lanes,
    absolute,
    fit_polynomial,
    larger,
    load,
    polynomial,
    spread,
    store,
    total,
)
from polyspark.encoding.attention import Sentences
from polyspark.encoding.int8.attention import attend
from polyspark.encoding.int8.rounding import Floats, Places, Rounded, put, round_row

# gelu(x) = max(x, 0) - dip(|x|), where the dip is gone beyond _REACH. The fit is within 0.00003.
_REACH = 4.5
_DIP = fit_polynomial(lambda t: (size := (1 - t) * _REACH / 2) * math.erfc(size / math.sqrt(2)) / 2, degree=11)


class Sums(NamedTuple):
    """Row r is values[r] * scales[r] + bias."""

    values: Floats
    scales: Floats
    bias: Floats
    targets: Places

    def attended(self, sentences: Sentences) -> torch.Tensor:
        return torch.from_numpy(attend(self.values, self.scales, self.bias, sentences.lengths, sentences.heads))

    def normed(self, residual: torch.Tensor, norm: torch.nn.LayerNorm) -> torch.Tensor:
        out = torch.empty_like(residual)
        _norm(self, residual.numpy(), norm.weight.numpy(), norm.bias.numpy(), norm.eps, out.numpy())
        return out

    def gelu(self) -> Rounded:
        out = Rounded.empty(len(self.scales), len(self.bias), self.targets)
        _gelu(self, out)
        return out


@inlined
def _read(sums: Sums, row: int, at: int, scale: Lanes) -> Lanes:
    return load(sums.values, row * len(sums.bias) + at) * scale + load(sums.bias, at)


@compiled_in_place
def _gelu(sums: Sums, out: Rounded) -> None:
    for row in range(len(sums.scales)):
        scale = spread(sums.scales[row])
        for at in range(0, len(sums.bias), LANES):
            x = _read(sums, row, at, scale)
            put(out, at, larger(x, 0) - polynomial(_DIP, larger(1 - absolute(x) * (2 / _REACH), -1)))
        round_row(out, row)


@compiled_in_place
def _norm(sums: Sums, residual: Floats, gain: Floats, shift: Floats, epsilon: float, out: Floats) -> None:
    width = len(gain)
    for row in range(len(out)):
        start, scale, running, squares = row * width, spread(sums.scales[row]), spread(0), spread(0)
        for at in range(0, width, LANES):
            x = _read(sums, row, at, scale) + load(residual, start + at)
            store(out, start + at, x)
            running = running + x
        mean = spread(total(running) / width)
        for at in range(0, width, LANES):
            x = load(out, start + at) - mean
            squares = squares + x * x
        inverse = spread(1 / np.sqrt(total(squares) / width + epsilon))
        for at in range(0, width, LANES):
            store(out, start + at, (load(out, start + at) - mean) * inverse * load(gain, at) + load(shift, at))
