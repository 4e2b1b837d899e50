"""Finds the verb of a separated particle from the parse, which is done alike in every language."""

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled, inlined

Integers = NDArray[np.int64]

PARTICLE = 1  # the kind of a particle's tag, which is the first of a language's `ParticleRules.tags`
RELATIONS = ("(?i)compound:prt|prt|svp|avz", "_?")
PARTICLE_RELATION, _NO_RELATION = 1, 2


@inlined
def attach(particle_of: Integers, is_verb: Integers, verb: int, particle: int) -> int:
    """Give a particle to a token, or to none if `verb` is -1. Return how many particles that leaves without a verb."""
    if verb < 0 or not is_verb[verb] or is_verb[particle]:
        return 1
    displaced = int(particle_of[verb] >= 0)  # of two particles, the verb keeps the later
    particle_of[verb] = particle
    return displaced


@compiled
def attach_by_parse(
    is_verb: Integers, kinds: Integers, relations: Integers, heads: Integers, no_head: int, firsts: Integers
) -> tuple[Integers, int, Integers]:
    """Return each token's particle or -1, the number of particles without a verb, and those of unparsed sentences.

    `heads` holds the distance from each token to its head: 0 for the root, `no_head` where the corpus does not say.
    `firsts` holds the first token of each sentence, and then the number of tokens.
    """
    particle_of = np.full(len(kinds), -1)
    unattached = 0
    unparsed, count = np.empty(len(kinds), np.int64), 0
    for sentence in range(len(firsts) - 1):
        first, stop = firsts[sentence], firsts[sentence + 1]
        is_parsed = False
        for token in range(first, stop):
            is_parsed |= heads[token] != no_head and heads[token] != 0
        for token in range(first, stop):
            has_particle_tag = kinds[token] == PARTICLE
            if not is_parsed:
                if has_particle_tag:
                    unparsed[count] = token
                    count += 1
            elif relations[token] == PARTICLE_RELATION or (has_particle_tag and relations[token] == _NO_RELATION):
                head = token + heads[token]
                unattached += attach(particle_of, is_verb, head if first <= head < stop else -1, token)
    return particle_of, unattached, unparsed[:count]
