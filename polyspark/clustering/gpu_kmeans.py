"""k-means for a verb with many contexts, whose matrix products go to a GPU if the worker has one.

The GPU makes G, and S for all restarts at once (see `kmeans`). It decides nothing, and both are exact, so the
clusters are those that a CPU finds alone.
"""

import ctypes
import math
from contextlib import suppress
from functools import cache

from polyspark.clustering.gram import Floats, exact_gram
from polyspark.clustering.kmeans import MOST_POINTS, KMeans, Labels

_FEWEST_POINTS = 1000  # fewer are clustered sooner than sent


def cluster_verb(points: Floats, k: int, seed: int, restarts: int, *, use_gpu: bool) -> Labels:
    """Return the k-means labels of one verb's token vectors."""
    if not _FEWEST_POINTS <= len(points) <= MOST_POINTS:
        return KMeans(points).fit(k, seed, restarts)
    # Small enough that even a sum of a whole column of G is exact: 15 bits and a sign, at 5,000 × 768.
    largest = math.isqrt(2**52 // points.size)
    device = _gpu() if use_gpu else None
    if device:
        import torch

        from polyspark.clustering.gpu_products import Products

        with suppress(torch.OutOfMemoryError):
            products = Products(points, largest, device)
            return KMeans(points, products.gram).fit(k, seed, restarts, products.sums)
    return KMeans(points, exact_gram(points, largest)).fit(k, seed, restarts)


@cache
def _gpu() -> str | None:
    """Return the torch device of this machine's GPU, or None if it has none."""
    try:
        ctypes.CDLL("libcuda.so.1")  # torch takes seconds to import, which a machine without the driver is spared
    except OSError:
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None
