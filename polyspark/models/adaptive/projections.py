"""The two projections of a trained metric. Each is a discriminant analysis, so it is exact and needs no seed.

Both solve  B v = λ (N + s I) v  on standardised states, where B is the scatter that tells groups apart, N the scatter
that does not, and s a shrinkage. A direction is then stretched by a power of its λ.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from polyspark.clustering.gram import Doubles, Floats
from polyspark.clustering.kmeans import Labels, means

_SENSE_DIMENSIONS, _SENSE_SHRINKAGE, _SENSE_POWER = 256, 3, 0.125
_CLASS_DIMENSIONS, _CLASS_SHRINKAGE, _CLASS_POWER = 64, 1, 0.5
_LEAST_RATIO = 1e-3  # so that few tagged uses leave a plain metric, and not a collapsed one


def numbered(*columns: Sequence[object] | NDArray[np.generic]) -> Labels:
    """Return a number from 0 for each distinct row of some columns."""
    numbers: dict[tuple[object, ...], int] = {}
    return np.array([numbers.setdefault(row, len(numbers)) for row in zip(*columns, strict=True)], np.int64)


def sense_projection(states: Floats, words: Labels, senses: Labels) -> Doubles:
    """Return the directions in which a word's senses differ and the uses of one sense do not.

    Only senses of the same word are set against each other, so what is learnt carries over to other words.
    """
    words, senses = numbered(words), numbered(words, senses)
    weights = _sizes(words) ** -0.5  # a common word does not drown the others
    sizes = _sizes(senses)
    has_company = sizes > 1
    unbiased = weights * sizes / np.maximum(sizes - 1, 1)  # a use is closer to a mean that it is part of
    within_senses = _scatter((states - means(states, senses)[senses])[has_company], unbiased[has_company])
    within_words = _scatter(states - means(states, words)[words], weights)
    shrinkage = _SENSE_SHRINKAGE * np.trace(within_senses) / len(within_senses)
    return _directions(within_words - within_senses, within_senses, shrinkage, _SENSE_DIMENSIONS, _SENSE_POWER)


def class_projection(states: Floats, words: Labels, senses: Labels, classings: Sequence[Labels]) -> Doubles:
    """Return the directions in which different words of one class agree, for some ways of putting senses in classes."""
    senses = numbered(words, senses)
    weights = _sizes(senses) ** -0.7  # nor does a common sense
    agreement = np.mean([_agreement(states, words, classes, weights) for classes in classings], axis=0)
    total = _scatter(states, weights / weights.mean())
    return _directions(agreement, total, _CLASS_SHRINKAGE, _CLASS_DIMENSIONS, _CLASS_POWER)


def _agreement(states: Floats, words: Labels, classes: Labels, weights: Doubles) -> Doubles:
    """Return the mean outer product of two states that have the same class and different words."""
    classes = numbered(classes)
    cells = numbered(classes, words)
    class_of_cell = classes[np.unique(cells, return_index=True)[1]]
    by_class, by_cell = (sparse.csr_array((weights, (each, np.arange(len(each))))) for each in (classes, cells))
    sizes = by_class.sum(axis=1)
    pairs = sizes**2 - np.bincount(class_of_cell, by_cell.sum(axis=1) ** 2)
    scale = np.where(pairs > 1e-6, sizes / np.maximum(pairs, 1e-6), 0)
    # All pairs of a class, less those of one word.
    class_sums, cell_sums = by_class @ states, by_cell @ states
    products = (class_sums.T * scale) @ class_sums - (cell_sums.T * scale[class_of_cell]) @ cell_sums
    return products / max(sizes[scale > 0].sum(), 1e-30)


def _sizes(groups: Labels) -> Doubles:
    """Return the size of each row's group."""
    return np.bincount(groups)[groups].astype(np.float64)


def _scatter(rows: Floats, weights: Doubles) -> Doubles:
    weighted = rows * np.sqrt(weights)[:, None]
    return weighted.T @ weighted / len(rows)


def _directions(signal: Doubles, noise: Doubles, shrinkage: float, most: int, power: float) -> Doubles:
    """Return as columns the directions with the most signal for their noise, the strongest first."""
    ratios, directions = linalg.eigh(signal, noise + shrinkage * np.eye(len(noise)))
    return (directions * np.maximum(ratios, _LEAST_RATIO) ** power)[:, ::-1][:, :most]
