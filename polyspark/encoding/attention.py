"""Self-attention over sentences that lie end to end, with neither padding nor a mask."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray

from polyspark.encoding.batches import to_device

_KERNEL_ALIGNMENT = 8


@dataclass(frozen=True)
class Sentences:
    lengths: NDArray[np.int64]
    heads: int
    device: torch.device

    def attend(self, rows: torch.Tensor) -> torch.Tensor:
        """Each row holds a piece's query, key and value."""
        projected = rows.view(len(rows), 3, self.heads, -1)
        in_one = self.device.type == "cuda" and projected.shape[-1] % _KERNEL_ALIGNMENT == 0
        return self._in_one_kernel(projected) if in_one else self._by_lengths(projected)

    def _by_lengths(self, projected: torch.Tensor) -> torch.Tensor:
        runs, attended = [(len(list(same)), length) for length, same in groupby(self.lengths.tolist())], []
        for chunk, run in zip(projected.split([count * length for count, length in runs]), runs, strict=True):
            query, key, value = chunk.unflatten(0, run).permute(2, 0, 3, 1, 4)
            heads = torch.nn.functional.scaled_dot_product_attention(query, key, value)
            attended.append(heads.transpose(1, 2).reshape(len(chunk), -1))
        return torch.cat(attended)

    def _in_one_kernel(self, projected: torch.Tensor) -> torch.Tensor:
        # The kernel behind torch's nested tensors. Unlike `varlen_attn`, it runs on GPUs older than Ampere.
        (query, key, value), longest = projected[None].unbind(2), int(self.lengths.max())
        attended, *_ = torch.ops.aten._efficient_attention_forward(
            query, key, value, None, self._bounds, self._bounds, longest, longest, dropout_p=0.0, custom_mask_type=0
        )
        return attended.view(len(projected), -1)

    @cached_property
    def _bounds(self) -> torch.Tensor:
        return to_device(np.cumsum(np.pad(self.lengths, (1, 0)), dtype=np.int32), self.device)
