"""The space in which a model's senses are put in classes."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from polyspark.clustering.gram import Doubles, Floats
from polyspark.clustering.kmeans import KMeans, Labels, means, unit_length
from polyspark.senses.lexicon import Lexicon
from polyspark.store.fingerprint import seed_for

_RESTARTS = 3

Degrees: TypeAlias = sparse.csr_array  # senses by classes, the largest class first; a sense's degrees sum to 1


class SenseSpace:
    """The senses of some verbs, ready to be put in classes by k-means on their vectors.

    Classes can be formed several times over, and `repeat` counts those times, each of which has its own seed.
    """

    def __init__(self, lexicon: Lexicon, verbs: Sequence[str], seed: int) -> None:
        self.verbs = verbs
        self._seed = seed
        self._lexicon = lexicon
        has_all_verbs = list(lexicon.inventory.verbs) == verbs
        self._rows = slice(None) if has_all_verbs else lexicon.rows_of_all(verbs)  # a slice copies no vectors
        self.verb_of_sense = np.repeat(np.arange(len(verbs)), [lexicon.inventory.verbs[verb].rows for verb in verbs])
        self.shares = lexicon.shares[self._rows]

    @cached_property
    def points(self) -> Floats:
        """The senses' vectors, as they are clustered."""
        points = self._lexicon.vectors[self._rows]
        # The length of a skip-gram vector tells of frequency, not of meaning.
        return unit_length(points) if self._lexicon.inventory.words else points

    def seed(self, repeat: int) -> int:
        """Return the seed for one forming of classes."""
        return seed_for(self._seed, f"classes {repeat}")

    def prepare(self, most_classes: int) -> None:
        """Compute what all numbers of classes up to this one share, before threads ask for it."""
        _ = self._kmeans

    def natural_k(self) -> int:
        """Return the number of classes to form when neither the user nor a gold set gives one."""
        return max(2, round(math.sqrt(len(self.verbs) / 2)))

    def degrees(self, k: int, repeat: int) -> Degrees:
        """Form up to k classes, and return how far each sense belongs to each."""
        return one_hot(self._kmeans.fit(k, self.seed(repeat), _RESTARTS))

    def verb_closeness(self, k: int, repeat: int) -> Floats:
        """Form classes of whole verbs, each the mean of its senses, and return how near each verb is to each class."""
        points = self.pooling(self.shares) @ self.points
        points -= points.mean(axis=0)
        centres = means(points, KMeans(points).fit(k, self.seed(repeat), _RESTARTS))
        return points @ centres.T - np.square(centres).sum(axis=1) / 2

    def pooling(self, weights: Doubles) -> sparse.csr_array:
        """Return the matrix, verbs by senses, that adds up each verb's senses with these weights."""
        return sparse.csr_array((weights.astype(np.float32), (self.verb_of_sense, np.arange(len(weights)))))

    @cached_property
    def _kmeans(self) -> KMeans:
        return KMeans(self.points)


def one_hot(labels: Labels) -> sparse.csr_array:
    """Return a matrix with a row for each label, which has a 1 in that label's column."""
    return sparse.csr_array((np.ones(len(labels), np.float32), (np.arange(len(labels)), labels)))
