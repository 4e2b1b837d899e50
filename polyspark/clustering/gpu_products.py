"""k-means' two matrix products, G and S (see `kmeans`), on a GPU."""

from typing import Any

import torch
from numpy.typing import NDArray

from polyspark.clustering.gram import Doubles, Floats, centre_and_scale
from polyspark.clustering.kmeans import Labels


class Products:
    """The dot products of some points, kept on a torch device, from which S is made for all restarts at once."""

    def __init__(self, points: Floats, largest: int, device: str) -> None:
        centre, scale = centre_and_scale(points, largest)
        grid = (torch.tensor(points, device=device) - torch.tensor(centre, device=device)).mul_(scale).round_()
        self._gram = (grid @ grid.T).float()
        self.gram: Floats = _to_host(self._gram)
        self._members = self._sums = self._gram.new_zeros((), dtype=torch.float64)

    def sums(self, labels: Labels) -> Doubles:
        """Return S for each restart's labels: restarts by clusters by points."""
        device = self._gram.device
        clusters = torch.arange(int(labels.max()) + 1, device=device)
        members = (torch.tensor(labels, device=device)[:, None] == clusters[:, None]).double()
        # Only the rows of points that moved, because many GPUs are slow in float64.
        change = (members - self._members).flatten(0, 1)
        moved = change.any(dim=0).nonzero()[:, 0]
        self._sums = self._sums + (change[:, moved] @ self._gram[moved].double()).view_as(members)
        self._members = members
        return _to_host(self._sums)


def _to_host(tensor: torch.Tensor) -> NDArray[Any]:
    # Page-locked memory is filled many times faster, and torch keeps it for the next verb.
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=tensor.is_cuda).copy_(tensor).numpy()
