"""Self-attention over sentences that lie end to end, with neither padding nor a mask."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray

from polyspark.encoding.batches import to_device

# From (pieces, query key and value, heads, head size) to (pieces, width).
Attention = Callable[[torch.Tensor], torch.Tensor]

_KERNEL_ALIGNMENT = 8


def attention_within(lengths: NDArray[np.int64], head_size: int, device: torch.device) -> Attention:
    if device.type == "cuda" and head_size % _KERNEL_ALIGNMENT == 0:
        bounds = to_device(np.cumsum(np.pad(lengths, (1, 0)), dtype=np.int32), device)
        return partial(_in_one_kernel, bounds, int(lengths.max()))
    return partial(_by_runs, [(len(list(same)), length) for length, same in groupby(lengths.tolist())])


def _by_runs(runs: list[tuple[int, int]], projected: torch.Tensor) -> torch.Tensor:
    """Each run is (sentences, length): a call for each length."""
    attended = []
    for chunk, run in zip(projected.split([count * length for count, length in runs]), runs, strict=True):
        query, key, value = chunk.unflatten(0, run).permute(2, 0, 3, 1, 4)
        heads = torch.nn.functional.scaled_dot_product_attention(query, key, value)
        attended.append(heads.transpose(1, 2).reshape(len(chunk), -1))
    return torch.cat(attended)


def _in_one_kernel(bounds: torch.Tensor, longest: int, projected: torch.Tensor) -> torch.Tensor:
    # The kernel behind torch's nested tensors. Unlike `varlen_attn`, it runs on GPUs older than Ampere.
    query, key, value = projected[None].unbind(2)
    attended, *_ = torch.ops.aten._efficient_attention_forward(
        query, key, value, None, bounds, bounds, longest, longest, dropout_p=0.0, custom_mask_type=0
    )
    return attended.view(len(projected), -1)
