"""Principal component analysis of a sample of points."""

import numpy as np

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import unit_length


def principal_axes(centred: Floats, most: int) -> Floats:
    """Return as columns up to `most` axes along which some centred points vary most, the strongest last.

    It works on the points' dot products, so it suits a sample with fewer points than dimensions.
    """
    # Written out, because importing scikit-learn's PCA takes far longer than this does.
    variances, vectors = np.linalg.eigh((centred @ centred.T).astype(np.float64))
    kept = np.flatnonzero(variances >= 1e-6 * variances[-1])[-most:]
    return unit_length(vectors[:, kept].T.astype(np.float32) @ centred).T
