"""Counts the words of raw text that may be forms of a target, and that the tagger took for something else."""

from collections.abc import Collection

import numpy as np

from polyspark.corpus.block import FORM, LEMMA, TAG, Block
from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.memo import Memo
from polyspark.languages.dictionary import possible_headwords
from polyspark.languages.lemmas import corpus_lemma
from polyspark.store.skipped import Skipped

_CHARACTERS_AROUND = 30  # of the word, in an example


class NearMissFinder:
    """Finds the near misses in one file's blocks."""

    def __init__(self, targets: Collection[str], file: CorpusFile) -> None:
        self._targets, self._file = frozenset(targets), file
        self._may_be_target = Memo(lambda form: len(self._targets_of(form)))

    def count(self, block: Block, near_misses: Skipped) -> None:
        """Add a block's near misses to a tally by target."""
        may_be_target = self._may_be_target.over(block.spans(FORM)) > 0
        if block.particles is not None:  # with its particle it is another verb
            may_be_target &= block.particles < 0
        tokens = np.flatnonzero(may_be_target)
        forms, lemmas, tags = (block.spans(field).strings(tokens).to_pylist() for field in (FORM, LEMMA, TAG))
        texts = block.texts(block.sentence_of(tokens)).to_pylist()
        is_target_tag = self._file.word_classes.is_target
        for form, lemma, tag, text in zip(forms, lemmas, tags, texts, strict=True):
            counted_as = {corpus_lemma(lemma)} if is_target_tag(tag) else set()
            for target in self._targets_of(form) - counted_as:
                near_misses.add(target, 1, f"{form!r} as the {tag} {lemma!r} in {_excerpt(text, form)!r}")

    def _targets_of(self, form: str) -> frozenset[str]:
        return possible_headwords(form, self._file.language) & self._targets


def _excerpt(text: str, form: str) -> str:
    start = text.find(form)
    return text[max(start - _CHARACTERS_AROUND, 0) : start + len(form) + _CHARACTERS_AROUND]
