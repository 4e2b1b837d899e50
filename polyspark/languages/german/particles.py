"""Finds the verb of a separated German particle, from the parse or else from STTS tags."""

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled
from polyspark.languages.base import ParticleRules
from polyspark.languages.german.affixes import whole_lemma

Integers = NDArray[np.int64]

# The kinds of STTS tag that the clause rule tells apart.
_TAGS = ("PTKVZ", "VVFIN|VVIMP", "V[AM]FIN|VAIMP", "VVINF|VVPP", "KOUS|PREL.*|PW.*", r"\$[,.]", "KON", "PTKZU")
_PARTICLE, _FINITE, _AUXILIARY, _NON_FINITE, _SUBORDINATOR, _COMMA, _AND, _ZU = range(1, len(_TAGS) + 1)
_RELATIONS = ("(?i)compound:prt|prt|svp|avz", "_?")
_PARTICLE_RELATION, _NO_RELATION = 1, 2
_FARTHEST = 100  # tokens from a verb to its particle


@compiled
def attach(
    is_verb: Integers, kinds: Integers, relations: Integers, heads: Integers, no_head: int, firsts: Integers
) -> tuple[Integers, int]:
    """Return each token's particle or -1, and the number of particles that have no verb.

    `heads` holds the distance from each token to its head: 0 for the root, `no_head` where the corpus does not say.
    `firsts` holds the first token of each sentence, and then the number of tokens.
    """
    particle_of = np.full(len(kinds), -1)
    unattached = 0
    for sentence in range(len(firsts) - 1):
        first, stop = firsts[sentence], firsts[sentence + 1]
        is_parsed = False
        for token in range(first, stop):
            is_parsed |= heads[token] != no_head and heads[token] != 0
        for token in range(first, stop):
            has_particle_tag = kinds[token] == _PARTICLE
            if not is_parsed:
                if not has_particle_tag:
                    continue
                verb = _verb_of_clause(kinds, particle_of, max(first, token - _FARTHEST), token)
            elif relations[token] == _PARTICLE_RELATION or (has_particle_tag and relations[token] == _NO_RELATION):
                verb = token + heads[token]
            else:
                continue
            if first <= verb < stop and verb != token and is_verb[verb] and not is_verb[token]:
                unattached += particle_of[verb] >= 0  # of two particles, the verb keeps the later
                particle_of[verb] = token
            else:
                unattached += 1
    return particle_of, unattached


@compiled
def _verb_of_clause(kinds: Integers, particle_of: Integers, first: int, particle: int) -> int:
    """Return the nearest finite verb to the left that is not in an inserted subordinate clause; -1 if there is none."""
    past_comma = False
    second_choice = -1
    for token in range(particle - 1, first - 1, -1):
        kind = kinds[token]
        if kind == _COMMA:
            past_comma = True
        elif kind in (_FINITE, _AUXILIARY):
            if particle_of[token] >= 0:  # that clause has its own particle
                break
            if not past_comma:
                return token
            if _ends_subordinate_clause(kinds, first, token):
                continue
            if kind == _FINITE:
                return token
            if second_choice < 0:
                second_choice = token
        elif kind == _NON_FINITE and not past_comma and second_choice < 0:
            follows_zu = token > first and kinds[token - 1] == _ZU
            if not follows_zu:
                second_choice = token  # taggers take `wir fangen` for an infinitive
    return second_choice


@compiled
def _ends_subordinate_clause(kinds: Integers, first: int, verb: int) -> bool:
    """Return whether a finite verb stands last in a clause that a conjunction or a relative pronoun opens."""
    if kinds[verb + 1] not in (_COMMA, _AND):
        return False
    for token in range(verb - 1, first - 1, -1):
        if kinds[token] == _SUBORDINATOR:
            return True
        if kinds[token] == _COMMA and kinds[token - 1] in (_FINITE, _AUXILIARY):  # another clause ends there
            break
    return False


RULES = ParticleRules(_TAGS, _RELATIONS, attach, whole_lemma)
