"""How the joint models pick a sense while they train.

NP-MSSG (Neelakantan et al. 2014) takes the sense whose contexts are nearest, and opens a new one
below a threshold. The Chinese restaurant process (Li and Jurafsky 2015) draws one at random.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_sums
from polyspark.models.index.uses import Floats, Ids, add_to, dot

PLAIN, NP_MSSG, CRP = range(3)


class JointSenses(NamedTuple):
    """The senses that a joint model has opened so far, and its rule for opening more. Training updates the arrays."""

    method: int  # PLAIN, NP_MSSG or CRP
    novelty: float  # λ for NP-MSSG, γ for the restaurant
    target_of: Ids  # for each word, its number among the targets, or -1
    counts: NDArray[np.int64]  # targets by senses; a target's senses are opened from the left
    centres: Floats  # targets by senses by dimensions: the mean of a sense's contexts


@compiled_sums
def weigh_senses(method: int, context: Floats, centres: Floats, counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return how well each sense fits a context.

    For NP-MSSG that is the cosine with the sense's centre. For the restaurant it is the sense's count times the sigmoid
    of the dot product.
    """
    weights = np.empty(len(counts))
    for sense in range(len(counts)):
        centre = centres[sense]
        product = dot(context, centre)
        if method == NP_MSSG:
            weights[sense] = product / max(np.sqrt(dot(context, context) * dot(centre, centre)), 1e-30)
        else:
            weights[sense] = counts[sense] / (1 + np.exp(-product))
    return weights


@compiled_sums
def choose_sense(senses: JointSenses, inputs: Floats, outputs: Floats, words: Ids, at: int, radius: int) -> int:
    """Pick or open a sense for `words[at]`, and return its row of `inputs`."""
    start = max(at - radius, 0)
    stop = min(at + radius + 1, len(words))
    if stop - start == 1:  # a word without a context gets no sense
        return words[at]
    # NP-MSSG's global vectors are those that a sense is trained against.
    vectors = outputs if senses.method == NP_MSSG else inputs
    context = np.zeros(inputs.shape[1], np.float32)
    for i in range(start, stop):
        if i != at:
            add_to(context, vectors[words[i]], 1 / (stop - start - 1))

    target = senses.target_of[words[at]]
    counts, centres = senses.counts[target], senses.centres[target]
    opened = int(np.count_nonzero(counts))
    has_room = opened < len(counts)
    weights = weigh_senses(senses.method, context, centres[:opened], counts[:opened])
    if not opened:
        sense = 0
    elif senses.method == NP_MSSG:
        sense = opened if has_room and weights.max() < senses.novelty else int(weights.argmax())
    else:
        weight_of_new = senses.novelty if has_room else 0.0
        draw = np.random.random() * (weights.sum() + weight_of_new)
        sense = min(int(np.searchsorted(np.cumsum(weights), draw)), len(counts) - 1)

    row = len(outputs) + target * len(counts) + sense
    if sense == opened:  # a new sense starts as a copy of the word's global vector
        inputs[row] = inputs[words[at]]
    counts[sense] += 1
    centre = centres[sense]
    share = np.float32(1 / counts[sense])  # of this context in the running mean
    for dimension in range(len(centre)):
        centre[dimension] += share * (context[dimension] - centre[dimension])
    return row
