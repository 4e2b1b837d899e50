"""Gives a block's lemmas the spelling that users look them up by."""

from collections.abc import Callable
from functools import partial

import numpy as np

from polyspark.corpus.block import LEMMA, TAG, Block
from polyspark.corpus.memo import Memo, tag_memo
from polyspark.corpus.spans import Rows
from polyspark.languages.tagsets import WordClasses

_UNCHANGED = -1
_HYPHEN, _A, _Z = b"-az"
_TOKENS_LOOKED_AT = 100


class Respeller:
    """Applies a language's `spell_lemma` to the blocks of one file."""

    def __init__(self, spell: Callable[[str, bool], str], classes: WordClasses) -> None:
        self._spell = spell
        self._is_predicate = tag_memo(classes.verb, classes.adjective)
        self._lemmas: list[str] = []  # the new spellings
        self._numbers = {each: Memo(partial(self._number, is_predicate=each)) for each in (False, True)}

    def respell(self, block: Block) -> Block:
        """Return the block with the new spellings."""
        lemmas = block.spans(LEMMA)
        numbers = self._numbers[False].over(lemmas)
        predicates = np.flatnonzero(self._is_predicate.over(block.spans(TAG)))
        numbers[predicates] = self._numbers[True].over(lemmas.take(predicates))
        tokens = np.flatnonzero(numbers != _UNCHANGED)
        if not len(tokens):
            return block
        present, lemma_of_token = np.unique(numbers[tokens], return_inverse=True)
        return block.with_lemmas(tokens, [self._lemmas[number] for number in present.tolist()], lemma_of_token)

    def _number(self, written: str, *, is_predicate: bool) -> int:
        lemma = self._spell(written, is_predicate)
        if lemma == written:
            return _UNCHANGED
        self._lemmas.append(lemma)
        return len(self._lemmas) - 1


def drop_class_suffixes(block: Block) -> None:
    """Shorten Sketch Engine's `sing-v` to `sing`, in a block whose lemmas mostly end so."""
    first = np.arange(min(len(block.tokens), _TOKENS_LOOKED_AT))
    if 3 * np.sum(_has_class_suffix(block, first)) > 2 * len(first):
        block.tokens[_has_class_suffix(block, np.arange(len(block.tokens))), LEMMA + 1] -= len("-v")


def _has_class_suffix(block: Block, tokens: Rows) -> Rows:
    starts, ends = block.tokens[tokens, LEMMA], block.tokens[tokens, LEMMA + 1]
    last = block.data[ends - 1]
    return (ends - starts > len("-v")) & (block.data[ends - 2] == _HYPHEN) & (last >= _A) & (last <= _Z)
