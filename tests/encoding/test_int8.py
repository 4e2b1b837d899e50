"""The compiled steps, each beside torch's own."""

import numba
import numpy as np
import pytest
import torch

from polyspark.compute.simd_floats import load, total
from polyspark.encoding.attention import Sentences
from polyspark.encoding.int8.linear import Int8Linear
from polyspark.encoding.int8.sums import Sums
from polyspark.encoding.linear import fast_precisions, has_rough_int8

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not has_rough_int8(CPU), reason="no 8-bit products")
ROUGHER = 1 if "int8" in fast_precisions(CPU) else 1.6  # without VNNI the weights have 7 bits


def random_sums(rows, width, spread=1):
    """And the rows that they stand for."""
    torch.manual_seed(0)
    values, scales, bias = torch.randn(rows, width), spread * torch.rand(rows), torch.randn(width)
    return Sums(values.numpy(), scales.numpy(), bias.numpy(), np.arange(rows)), values * scales[:, None] + bias


def errors(sums, expected):
    found = torch.tensor(sums.values[: len(expected)] * sums.scales[:, None] + sums.bias)
    return (found - expected).norm(dim=1) / expected.norm(dim=1)


@needs_int8
@pytest.mark.parametrize("width", [96, 384, 768])
def test_a_product_survives_outliers_and_is_finer_for_the_targets(width):
    torch.manual_seed(0)
    rows, weight, bias = torch.randn(21, width), torch.randn(96, width), torch.randn(96)
    rows[:, 38], weight[:, 38] = 40, 0
    rows[0] = 0
    found = errors(Int8Linear(weight, bias)(rows, torch.tensor([3, 20])), rows @ weight.T + bias)
    assert found.max() < ROUGHER * (0.025 if width == 768 else 0.06)
    assert found[[3, 20]].max() < ROUGHER * found[1] / 100


@needs_int8
@pytest.mark.parametrize("spread", [0.1, 3, 100])
def test_gelu(spread):
    sums, rows = random_sums(9, 128, spread)
    identity = Int8Linear(torch.eye(128), torch.zeros(128))
    assert errors(identity(sums.gelu(), None), torch.nn.functional.gelu(rows)).max() < 2e-4


@torch.inference_mode()
def test_norm():
    (sums, rows), residual, norm = random_sums(9, 96), 50 + torch.randn(9, 96), torch.nn.LayerNorm(96, eps=0.1)
    torch.nn.init.normal_(norm.weight), torch.nn.init.normal_(norm.bias)
    assert torch.allclose(sums.normed(residual, norm), norm(rows + residual), atol=1e-4)


@pytest.mark.parametrize(("size", "spread"), [(16, 1), (64, 1), (64, 12)])
def test_attention(size, spread):
    sentences = Sentences(np.array([512, 1, 2, 7, 8, 9, 15, 16, 17, 40]), 3, torch.device("cpu"))
    sums, rows = random_sums(sentences.lengths.sum(), 9 * size, spread)
    assert torch.allclose(sums.attended(sentences), sentences.attend(rows), atol=1e-4 * spread**2)


@pytest.mark.parametrize("array", [np.zeros(32), np.zeros(32, np.int32), np.zeros(32, np.float32)[::2]])
def test_lanes_refuse_an_array_that_they_would_misread(array):
    with pytest.raises(numba.TypingError, match="needs a contiguous array of float32"):
        numba.njit(lambda values: total(load(values, 0)))(array)
