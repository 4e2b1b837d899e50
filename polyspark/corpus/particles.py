"""Joins separated particles to their verbs: `fängt … an` is a use of `anfangen`, and `gave … up` one of `give up`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from polyspark.corpus.block import FINE_TAG, FIRST_TOKEN, FORM, HEAD, LEMMA, NO_HEAD, RELATION, TAG, Block
from polyspark.corpus.memo import Memo, tag_memo
from polyspark.corpus.spans import SEPARATOR, Rows
from polyspark.languages.base import ParticleRules
from polyspark.languages.lemmas import corpus_lemma, normal_form
from polyspark.languages.particles import PARTICLE_RELATION, RELATIONS, Integers, attach_by_parse
from polyspark.languages.phrasal import parts_of
from polyspark.store.skipped import Skipped


class _Attacher:
    """Finds each verb's particle: by the parse where a sentence has one, and else by the language's rule for tags."""

    def __init__(self, rules: ParticleRules, verb_tags: str) -> None:
        self._rules = rules
        self._is_verb = tag_memo(verb_tags)
        self._kind = tag_memo(*rules.tags)
        self._relation = tag_memo(*RELATIONS)
        self._is_particle = Memo(lambda form: int(normal_form(form) in rules.words))

    def attach(self, block: Block) -> tuple[Integers, Integers, int]:
        """Return whether each token is a verb, its particle or -1, and the number of particles that have no verb."""
        is_verb, kinds = self._is_verb.over(block.spans(TAG)), self._kind.over(block.spans(FINE_TAG))
        relations, heads = self._relation.over(block.spans(RELATION)), block.tokens[:, HEAD].astype(np.int64)
        self._untag_particles(block, is_verb, relations)
        firsts = block.sentences[:, FIRST_TOKEN].astype(np.int64)
        particle_of, unattached, unparsed = attach_by_parse(is_verb, kinds, relations, heads, NO_HEAD, firsts)
        own_firsts = firsts[block.sentence_of(unparsed)]
        unattached += self._rules.attach_by_tags(particle_of, is_verb, kinds, unparsed, own_firsts)
        return is_verb, particle_of, unattached

    def _untag_particles(self, block: Block, is_verb: Integers, relations: Integers) -> None:
        """Take the verb's tag from each particle that has one, as those of some treebanks do."""
        attached = np.flatnonzero(relations == PARTICLE_RELATION)
        doubtful = attached[is_verb[attached] > 0]
        particles = doubtful[self._is_particle.over(block.spans(FORM).take(doubtful)) > 0]
        is_verb[particles] = 0
        block.tokens[particles, TAG + 1] = block.tokens[particles, TAG]


class ParticleJoiner:
    """Joins every particle to its verb, in the blocks of one file."""

    def __init__(self, rules: ParticleRules, verb_tags: str, skipped: Skipped, file: str) -> None:
        self._rules = rules
        self._attacher = _Attacher(rules, verb_tags)
        self._skipped = skipped
        self._file = file

    def join(self, block: Block) -> Block:
        """Give each verb its whole lemma and its particle an empty one, so nothing later need know of particles."""
        _, particle_of, unattached = self._attacher.attach(block)
        self._skipped.add("separated particles without a verb", unattached, self._file)
        verbs = np.flatnonzero(particle_of >= 0)
        kinds, kind_of_verb = _kinds_of_use(block, verbs, particle_of[verbs])
        lemmas = [self._rules.whole_lemma(*kind) for kind in kinds]
        return _joined(block, verbs, particle_of[verbs], lemmas, kind_of_verb)


class PhrasalJoiner:
    """Joins the particles of some phrasal verbs only. Any other use stays with its plain verb."""

    def __init__(self, rules: ParticleRules, verb_tags: str, phrasal_verbs: Collection[str]) -> None:
        self._rules = rules
        self._attacher = _Attacher(rules, verb_tags)
        self._phrasal_verbs = set(phrasal_verbs)
        plain_verbs = {parts_of(lemma)[0] for lemma in phrasal_verbs}
        self._may_be_phrasal = Memo(lambda written: int(parts_of(corpus_lemma(written) or "")[0] in plain_verbs))

    def join(self, block: Block) -> Block:
        """Give each use of the phrasal verbs its whole lemma, and its particle an empty one."""
        is_verb, particle_of, _ = self._attacher.attach(block)
        verbs = np.flatnonzero(is_verb)
        # Also those without a particle of their own, as one token may hold both words.
        verbs = verbs[self._may_be_phrasal.over(block.spans(LEMMA).take(verbs)) > 0]
        kinds, kind_of_verb = _kinds_of_use(block, verbs, particle_of[verbs])
        lemmas = [self._rules.whole_lemma(*kind) for kind in kinds]

        is_wanted = np.array([lemma in self._phrasal_verbs for lemma in lemmas], bool)[kind_of_verb]
        verbs, kind_of_verb = verbs[is_wanted], kind_of_verb[is_wanted]
        # In `come_on in`, the separate particle is no part of the lemma.
        is_own = [parts_of(lemma)[1] == normal_form(kind[0]) for lemma, kind in zip(lemmas, kinds, strict=True)]
        particles = np.where(np.array(is_own, bool)[kind_of_verb], particle_of[verbs], -1)
        return _joined(block, verbs, particles, lemmas, kind_of_verb)


def _kinds_of_use(block: Block, verbs: Rows, particles: Rows) -> tuple[list[list[str]], Rows]:
    """Return the distinct triples of particle, form and lemma, and which each verb has. A particle of -1 is empty."""
    forms = block.spans(FORM)
    particle_forms = pc.if_else(particles >= 0, forms.strings(np.maximum(particles, 0)), "")
    parts = particle_forms, forms.strings(verbs), block.spans(LEMMA).strings(verbs)
    without_separator = (pc.replace_substring(part, SEPARATOR, " ") for part in parts)  # a token in XML may hold one
    distinct = pc.binary_join_element_wise(*without_separator, SEPARATOR).dictionary_encode()
    return [triple.split(SEPARATOR) for triple in distinct.dictionary.to_pylist()], distinct.indices.to_numpy()


def _joined(block: Block, verbs: Rows, particles: Rows, lemmas: Sequence[str], lemma_of_verb: Rows) -> Block:
    """Return the block with a new lemma for each of the verbs, and an empty one for its particle, unless that is -1."""
    block = block.with_lemmas(verbs, lemmas, lemma_of_verb)
    block.tokens[particles[particles >= 0], LEMMA : LEMMA + 2] = 0
    particle_of = np.full(len(block.tokens), -1)
    particle_of[verbs] = particles
    return replace(block, particles=particle_of)
