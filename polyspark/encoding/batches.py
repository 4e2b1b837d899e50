"""Batches by a budget of word pieces, which halves whenever the GPU runs out of memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from polyspark.encoding.pieces import Pieces
from polyspark.errors import PolysparkError

MEMORY_ADVICE = "free the GPU of other programs, choose a smaller encoder.model, or set encoder.device to cpu"


@dataclass
class Batcher:
    budget: int  # counts padding too; never grows again, because a failed batch is work lost

    def split(self, longest_first: Sequence[Pieces]) -> Iterator[Sequence[Pieces]]:
        start = 0
        while start < len(longest_first):
            size = max(1, self.budget // len(longest_first[start].ids))
            yield longest_first[start : start + size]
            start += size

    def run(self, encode: Callable[[Sequence[Pieces]], torch.Tensor], batch: Sequence[Pieces]) -> torch.Tensor:
        """`encode` gives a row for each context."""
        longest = len(batch[0].ids)
        try:
            return encode(batch)
        except torch.OutOfMemoryError:
            pass  # the traceback holds the failed batch's tensors, so the retry must wait until it is gone
        if len(batch) == 1:
            raise PolysparkError(f"the GPU has no memory for even one sentence of {longest} pieces: {MEMORY_ADVICE}")
        self.budget = min(self.budget, len(batch) * longest // 2)
        return torch.cat([self.run(encode, part) for part in self.split(batch)])


def to_device(array: NDArray[np.integer], device: torch.device) -> torch.Tensor:
    """Without waiting for the batches that the GPU is still working on."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
