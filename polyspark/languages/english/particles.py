"""Finds the verb of an English particle from Penn, TreeTagger or CLAWS tags, where there is no parse."""

from polyspark.compute.compiling import compiled
from polyspark.languages.base import ParticleRules
from polyspark.languages.english import PARTICLES
from polyspark.languages.lemmas import corpus_lemma, normal_form
from polyspark.languages.particles import PARTICLE, Integers, attach
from polyspark.languages.phrasal import parts_of

# The kinds of tag that the rule tells apart. Of an ambiguity tag (AVP-PRP) the first part counts.
_TAGS = (
    "RP|PRT|AVP(-.*)?",
    "V[BV][GN](-.*)?",
    r"DT|PRP\$|PP\$|POS|JJ|AT[01]?|DPS|APPGE|GE|AJ0(-.*)?",
    "[.,:;!?]|SENT|PUN|Y(COL|COM|DSH|EX|QUE|SCOL|STP)",
)
_PARTICIPLE, _BEFORE_NOUN, _PUNCTUATION = range(PARTICLE + 1, len(_TAGS) + 1)
_FARTHEST = 6  # tokens from a verb to its particle; a longer object follows the particle


@compiled
def attach_by_tags(
    particle_of: Integers, is_verb: Integers, kinds: Integers, particles: Integers, firsts: Integers
) -> int:
    """Attach each of the particles, given the first token of its sentence. Return how many have no verb."""
    unattached = 0
    for i, particle in enumerate(particles):
        verb = _verb_before(is_verb, kinds, firsts[i], particle)
        unattached += attach(particle_of, is_verb, verb, particle)
    return unattached


@compiled
def _verb_before(is_verb: Integers, kinds: Integers, first: int, particle: int) -> int:
    """Return the nearest verb to the left, with no punctuation or other particle between; -1 if none is near."""
    for token in range(particle - 1, max(first, particle - _FARTHEST) - 1, -1):
        if kinds[token] in (PARTICLE, _PUNCTUATION):
            break
        # In `picked the broken glass up`, the participle is a part of the object.
        is_attribute = kinds[token] == _PARTICIPLE and token > first and kinds[token - 1] == _BEFORE_NOUN
        if is_verb[token] and (token == particle - 1 or not is_attribute):
            return token
    return -1


def whole_lemma(particle: str, form: str, written_lemma: str) -> str:
    """Return the lemma of a verb with its particle, which may also be in its own token: `give_up`, `gave_up`."""
    verb, in_lemma = parts_of(corpus_lemma(written_lemma) or "")
    in_form = parts_of(normal_form(form))[1]
    return f"{verb} {in_lemma or in_form or normal_form(particle)}".strip()


RULES = ParticleRules(_TAGS, attach_by_tags, whole_lemma, PARTICLES)
