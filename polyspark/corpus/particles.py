"""Joins separated particles to their verbs: `fängt … an` is a use of `anfangen`."""

from dataclasses import replace
from xml.sax.saxutils import escape

import numpy as np
import pyarrow.compute as pc

from polyspark.compute.simd_bytes import with_slack
from polyspark.corpus.block import FINE_TAG, FIRST_TOKEN, FORM, HEAD, LEMMA, NO_HEAD, RELATION, TAG, Block
from polyspark.corpus.memo import tag_memo
from polyspark.corpus.spans import SEPARATOR, Rows
from polyspark.languages.base import ParticleRules
from polyspark.store.skipped import Skipped


class ParticleJoiner:
    """Applies a language's rules for particles to the blocks of one file."""

    def __init__(self, rules: ParticleRules, verb_tags: str, skipped: Skipped, file: str) -> None:
        self._rules = rules
        self._is_verb = tag_memo(verb_tags)
        self._kind = tag_memo(*rules.tags)
        self._relation = tag_memo(*rules.relations)
        self._skipped = skipped
        self._file = file

    def join(self, block: Block) -> Block:
        """Give each verb its whole lemma and its particle an empty one, so nothing later need know of particles."""
        particle_of, unattached = self._rules.attach(
            self._is_verb.over(block.spans(TAG)),
            self._kind.over(block.spans(FINE_TAG)),
            self._relation.over(block.spans(RELATION)),
            block.tokens[:, HEAD].astype(np.int64),
            NO_HEAD,
            block.sentences[:, FIRST_TOKEN].astype(np.int64),
        )
        self._skipped.add("separated particles without a verb", unattached, self._file)
        verbs = np.flatnonzero(particle_of >= 0)
        particles = particle_of[verbs]
        lemmas, lemma_of_verb = self._whole_lemmas(block, verbs, particles)

        # The new lemmas go after the block's own bytes.
        bounds = len(block.data) + np.cumsum([0, *map(len, lemmas)])
        block.tokens[verbs, LEMMA] = bounds[lemma_of_verb]
        block.tokens[verbs, LEMMA + 1] = bounds[lemma_of_verb + 1]
        block.tokens[particles, LEMMA : LEMMA + 2] = 0
        return replace(block, data=with_slack(block.data.data, *lemmas), particles=particle_of)

    def _whole_lemmas(self, block: Block, verbs: Rows, particles: Rows) -> tuple[list[bytes], Rows]:
        """Return the whole lemmas, written as the block writes its own, and which of them each verb has."""
        forms = block.spans(FORM)
        parts = forms.strings(particles), forms.strings(verbs), block.spans(LEMMA).strings(verbs)
        distinct = pc.binary_join_element_wise(*parts, SEPARATOR).dictionary_encode()
        lemmas = [self._rules.whole_lemma(*triple.split(SEPARATOR)) for triple in distinct.dictionary.to_pylist()]
        written = [(escape(lemma) if block.escaped else lemma).encode() for lemma in lemmas]
        return written, distinct.indices.to_numpy()
