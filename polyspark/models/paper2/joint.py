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
    method: int
    novelty: float  # λ for NP-MSSG, γ for the restaurant
    target_of: Ids  # for each word, its number among the targets, or -1
    counts: NDArray[np.int64]  # targets by senses; a target's senses are opened from the left
    centres: Floats  # targets by senses by dimensions: the mean of a sense's contexts


@compiled_sums
def weigh_senses(method: int, context: Floats, centres: Floats, counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """How well each sense fits a context."""
    weights = np.empty(len(counts))
    for k in range(len(counts)):
        product = dot(context, centres[k])
        if method == NP_MSSG:
            weights[k] = product / max(np.sqrt(dot(context, context) * dot(centres[k], centres[k])), 1e-30)
        else:
            weights[k] = counts[k] / (1 + np.exp(-product))
    return weights


@compiled_sums
def choose_sense(senses: JointSenses, inputs: Floats, outputs: Floats, words: Ids, at: int, radius: int) -> int:
    """Pick or open a sense for `words[at]`, and return its row of `inputs`."""
    start, stop = max(at - radius, 0), min(at + radius + 1, len(words))
    if stop - start == 1:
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
    room = opened < len(counts)
    weights = weigh_senses(senses.method, context, centres[:opened], counts[:opened])
    if not opened:
        sense = 0
    elif senses.method == NP_MSSG:
        sense = opened if room and weights.max() < senses.novelty else int(weights.argmax())
    else:
        draw = np.random.random() * (weights.sum() + senses.novelty * room)
        sense = min(int(np.searchsorted(np.cumsum(weights), draw)), len(counts) - 1)

    row = len(outputs) + target * len(counts) + sense
    if sense == opened:
        inputs[row] = inputs[words[at]]
    counts[sense] += 1
    centre, step = centres[sense], np.float32(1 / counts[sense])
    for d in range(len(centre)):
        centre[d] += step * (context[d] - centre[d])
    return row
