"""What skip-gram takes for a word: a lemma with its word class, such as `essen_VERB` and `essen_NOUN`."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from polyspark.corpus.memo import Memo, tag_memo
from polyspark.corpus.spans import Spans
from polyspark.languages.lemmas import corpus_lemma
from polyspark.languages.tagsets import WordClasses
from polyspark.models.index.uses import END, Ids

CLASSES = ("X", "VERB", "NOUN", "ADJ")  # in the order of WordClasses, after "none of them"
NO_WORD = -2


def word(lemma: str, word_class: str) -> str:
    """Return the word for a lemma in a word class."""
    return f"{lemma}_{word_class}"


class WordCoder:
    """Gives each word a code of its own as it comes, made of its lemma's number and its word class."""

    def __init__(self) -> None:
        self._lemmas: list[str] = []
        self._numbers: dict[str, int] = {}
        self._written = Memo(self._number)  # a lemma's number, by the way that a corpus writes it
        self._classes: dict[WordClasses, Memo] = {}

    def codes(self, lemmas: Spans, tags: Spans, classes: WordClasses) -> NDArray[np.int64]:
        """Return the code of each token. Punctuation and unknown lemmas are NO_WORD."""
        if classes not in self._classes:
            self._classes[classes] = tag_memo(classes.verb, classes.noun, classes.adjective)
        numbers = self._written.over(lemmas)
        word_classes = self._classes[classes].over(tags)
        return np.where(numbers < 0, NO_WORD, numbers * len(CLASSES) + word_classes)

    def words(self, codes: Iterable[int]) -> list[str]:
        """Return the words that the codes stand for."""
        return [word(self._lemmas[code // len(CLASSES)], CLASSES[code % len(CLASSES)]) for code in codes]

    def _number(self, written: str) -> int:
        """Return the number of a lemma as a corpus writes it, or -1 if it is no word."""
        lemma = corpus_lemma(written)
        if lemma is None or not any(map(str.isalnum, lemma)):
            return -1
        if lemma not in self._numbers:
            self._numbers[lemma] = len(self._lemmas)
            self._lemmas.append(lemma)
        return self._numbers[lemma]


def as_sentences(codes: NDArray[np.integer], sentence_ends: NDArray[np.integer]) -> Ids:
    """Return the codes without the NO_WORDs, and with END after each sentence."""
    tokens = np.insert(codes.astype(np.int32), sentence_ends, END)
    return tokens[tokens != NO_WORD]
