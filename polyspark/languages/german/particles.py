"""Finds the verb of a separated German particle from STTS tags, where there is no parse."""

from polyspark.compute.compiling import compiled
from polyspark.languages.base import ParticleRules
from polyspark.languages.german.affixes import PARTICLES, whole_lemma
from polyspark.languages.particles import PARTICLE, Integers, attach

# The kinds of STTS tag that the clause rule tells apart.
_TAGS = ("PTKVZ", "VVFIN|VVIMP", "V[AM]FIN|VAIMP", "VVINF|VVPP", "KOUS|PREL.*|PW.*", r"\$[,.]", "KON", "PTKZU")
_FINITE, _AUXILIARY, _NON_FINITE, _SUBORDINATOR, _COMMA, _AND, _ZU = range(PARTICLE + 1, len(_TAGS) + 1)
_FARTHEST = 100  # tokens from a verb to its particle


@compiled
def attach_by_tags(
    particle_of: Integers, is_verb: Integers, kinds: Integers, particles: Integers, firsts: Integers
) -> int:
    """Attach each of the particles, given the first token of its sentence. Return how many have no verb."""
    unattached = 0
    for i, particle in enumerate(particles):
        verb = _verb_of_clause(kinds, particle_of, max(firsts[i], particle - _FARTHEST), particle)
        unattached += attach(particle_of, is_verb, verb, particle)
    return unattached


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


RULES = ParticleRules(_TAGS, attach_by_tags, whole_lemma, PARTICLES)
