"""Joins separated German particles to their verbs: `fängt … an` is a use of `anfangen`."""

from dataclasses import replace
from xml.sax.saxutils import escape

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled
from polyspark.compute.simd_bytes import with_slack
from polyspark.corpus.block import FINE_TAG, FIRST_TOKEN, FORM, HEAD, LEMMA, NO_HEAD, RELATION, TAG, Block
from polyspark.corpus.memo import tag_memo
from polyspark.corpus.spans import SEPARATOR, Rows
from polyspark.languages.lemmas import corpus_lemma, normal_form
from polyspark.store.skipped import Skipped

# What the clause rule needs to know of an STTS tag.
_KINDS = ("PTKVZ", "VVFIN|VVIMP", "V[AM]FIN|VAIMP", "VVINF|VVPP", "KOUS|PREL.*|PW.*", r"\$[,.]", "KON", "PTKZU")
_PARTICLE, _FINITE, _AUXILIARY, _INFINITE, _SUBORDINATOR, _COMMA, _AND, _ZU = range(1, len(_KINDS) + 1)
_RELATIONS = ("(?i)compound:prt|prt|svp|avz", "_?")
_PARTICLE_RELATION, _NO_RELATION = 1, 2
_FARTHEST = 100


class ParticleJoiner:
    def __init__(self, verb_tags: str, skipped: Skipped, file: str) -> None:
        self._is_verb, self._kind, self._relation = tag_memo(verb_tags), tag_memo(*_KINDS), tag_memo(*_RELATIONS)
        self._skipped, self._file = skipped, file

    def join(self, block: Block) -> Block:
        """The verb gets the whole lemma and the particle an empty one, so nothing later need know of particles."""
        particle_of, unattached = _attach(
            self._is_verb.over(block.spans(TAG)),
            self._kind.over(block.spans(FINE_TAG)),
            self._relation.over(block.spans(RELATION)),
            block.tokens[:, HEAD].astype(np.int64),
            block.sentences[:, FIRST_TOKEN].astype(np.int64),
        )
        self._skipped.add("separated particles without a verb", unattached, self._file)
        verbs = np.flatnonzero(particle_of >= 0)
        forms = block.spans(FORM)
        parts = forms.strings(particle_of[verbs]), forms.strings(verbs), block.spans(LEMMA).strings(verbs)
        distinct = pc.binary_join_element_wise(*parts, SEPARATOR).dictionary_encode()
        lemmas = [whole_lemma(*triple.split(SEPARATOR)) for triple in distinct.dictionary.to_pylist()]
        written = [(escape(lemma) if block.escaped else lemma).encode() for lemma in lemmas]
        bounds = len(block.data) + np.cumsum([0, *map(len, written)])
        which = distinct.indices.to_numpy()
        block.tokens[verbs, LEMMA], block.tokens[verbs, LEMMA + 1] = bounds[which], bounds[which + 1]
        block.tokens[particle_of[verbs], LEMMA : LEMMA + 2] = 0
        return replace(block, data=with_slack(block.data.data, *written), particles=particle_of)


def whole_lemma(particle: str, form: str, written_lemma: str) -> str:
    particle, lemma = normal_form(particle), corpus_lemma(written_lemma)
    if lemma is None:
        return ""
    # Some corpora give the whole lemma already; `zucken … zu` is not such a case.
    return lemma if lemma.startswith(particle) and not normal_form(form).startswith(particle) else particle + lemma


@compiled
def _attach(is_verb: Rows, kinds: Rows, relations: Rows, heads: Rows, firsts: Rows) -> tuple[NDArray[np.int64], int]:
    """Each token's particle or -1, and the number of particles that have no verb."""
    particle_of = np.full(len(kinds), -1)
    unattached = 0
    for sentence in range(len(firsts) - 1):
        first, stop = firsts[sentence], firsts[sentence + 1]
        parsed = False
        for token in range(first, stop):
            parsed |= heads[token] != NO_HEAD and heads[token] != 0
        for token in range(first, stop):
            tagged = kinds[token] == _PARTICLE
            if not parsed:
                if not tagged:
                    continue
                verb = _verb_of_clause(kinds, particle_of, max(first, token - _FARTHEST), token)
            elif relations[token] == _PARTICLE_RELATION or (tagged and relations[token] == _NO_RELATION):
                verb = token + heads[token]
            else:
                continue
            if first <= verb < stop and verb != token and is_verb[verb] and not is_verb[token]:
                unattached += particle_of[verb] >= 0
                particle_of[verb] = token
            else:
                unattached += 1
    return particle_of, unattached


@compiled
def _verb_of_clause(kinds: Rows, particle_of: Rows, first: int, particle: int) -> int:
    """The nearest finite verb to the left that is not in an inserted subordinate clause; -1 if there is none."""
    past_comma, second_choice = False, -1
    for token in range(particle - 1, first - 1, -1):
        kind = kinds[token]
        if kind == _COMMA:
            past_comma = True
        elif kind in (_FINITE, _AUXILIARY):
            if particle_of[token] >= 0:  # that clause has its own particle
                break
            if not past_comma:
                return token
            if not _ends_subordinate_clause(kinds, first, token):
                if kind == _FINITE:
                    return token
                second_choice = token if second_choice < 0 else second_choice
        elif kind == _INFINITE and not past_comma and second_choice < 0 and (token == first or kinds[token - 1] != _ZU):
            second_choice = token  # taggers take `wir fangen` for an infinitive
    return second_choice


@compiled
def _ends_subordinate_clause(kinds: Rows, first: int, verb: int) -> bool:
    if kinds[verb + 1] not in (_COMMA, _AND):
        return False
    for token in range(verb - 1, first - 1, -1):
        if kinds[token] == _SUBORDINATOR:
            return True
        if kinds[token] == _COMMA and kinds[token - 1] in (_FINITE, _AUXILIARY):
            break
    return False
