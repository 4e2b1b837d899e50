"""BERT's tokenizer, asked once for each distinct word instead of once for each sentence.

It treats each character by itself, and always starts a new piece at a space or a punctuation mark. So a text may be
cut before any of those, and its pieces are those of the parts. A "word" here is such a part, with the space or mark
that it starts with.
"""

import string
from threading import Lock

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from polyspark.corpus.memo import Memo
from polyspark.corpus.spans import Spans
from polyspark.encoding.tokenised import Integers, Tokenised, bounds_of, flatten, sizes_of

_MOST_CHARACTERS = 4_000_000  # in all words held; then the memo starts again, and soon has the common ones back
_WORDS_IN_A_LINE = 128  # the tokenizer has a cost for each text, but gives a text only one core
_ONE_PIECE = "a"


def splits_word_by_word(tokenizer: Tokenizer) -> bool:
    return (
        isinstance(tokenizer.normalizer, normalizers.BertNormalizer)
        and isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        and isinstance(tokenizer.model, models.WordPiece)
        and len(tokenizer.encode(_ONE_PIECE)) == tokenizer.num_special_tokens_to_add(False) + 1
        # Such tokens could reach across a cut, or depend on what lies beyond it.
        and not any(
            token.normalized or token.lstrip or token.rstrip or token.single_word or " " in token.content
            for token in tokenizer.get_added_tokens_decoder().values()
        )
    )


class WordMemo:
    """For a tokenizer that `splits_word_by_word`."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._lock = tokenizer, Lock()
        in_added = "".join(token.content for token in tokenizer.get_added_tokens_decoder().values())
        marks = {" ", *string.punctuation} - set(in_added)  # "[MASK]" must stay whole
        self._starts_word = bytes(chr(byte) in marks for byte in range(256))
        framed = flatten([tokenizer.encode(_ONE_PIECE)])
        self._frame = framed.frame
        self._before, _, self._after = np.split(framed.ids, [self._frame[0], self._frame[0] + 1])
        self.forget()

    def forget(self) -> None:
        self._numbers = Memo(self._enlist)
        self._new: list[str] = []
        self._characters, self._interrupted = 0, False
        self._words = _Columns(3)  # its first piece, its number of pieces, its number of characters
        self._pieces = _Columns(3)  # its id, and its left and right offsets in its word

    def tokenise(self, texts: list[str]) -> Tokenised:
        words = self._cut(" " + " ".join(texts))
        with self._lock:
            if self._characters > _MOST_CHARACTERS or self._interrupted:
                self.forget()
            self._interrupted = True
            numbers = self._numbers.over(words)
            if self._new:
                self._learn()
            self._interrupted = False
            firsts, counts, sizes = self._words.take(numbers)
            piece_bounds = bounds_of(counts)
            places = np.arange(piece_bounds[-1]) + np.repeat(firsts - piece_bounds[:-1], counts)
            ids, lefts, rights = self._pieces.take(places)

        word_starts, text_starts = bounds_of(sizes), bounds_of(sizes_of(texts) + 1)
        first_words = np.searchsorted(word_starts, text_starts)
        in_text = word_starts[:-1] - np.repeat(text_starts[:-1] + 1, np.diff(first_words))
        shifts = np.repeat(in_text, counts)
        return self._framed(ids, lefts + shifts, rights + shifts, np.diff(piece_bounds[first_words]))

    def _cut(self, text: str) -> Spans:
        data = text.encode()
        cuts = np.append(np.flatnonzero(np.frombuffer(data.translate(self._starts_word), bool)), len(data))
        return Spans.between(data, cuts)

    def _enlist(self, word: str) -> int:
        self._new.append(word)
        return self._words.rows + len(self._new) - 1

    def _learn(self) -> None:
        sizes, step = sizes_of(self._new), _WORDS_IN_A_LINE
        starts = bounds_of(sizes)
        lines = ["".join(self._new[n : n + step]) for n in range(0, len(sizes), step)]
        found = flatten(self._tokenizer.encode_batch(lines, add_special_tokens=False))
        line_starts = np.repeat(starts[:-1:step], found.lengths)
        bounds = np.searchsorted(found.lefts + line_starts, starts)
        shifts = line_starts - np.repeat(starts[:-1], np.diff(bounds))
        self._words.extend(bounds[:-1] + self._pieces.rows, np.diff(bounds), sizes)
        self._pieces.extend(found.ids, found.lefts + shifts, found.rights + shifts)
        self._characters += int(starts[-1])
        self._new = []

    def _framed(self, ids: Integers, lefts: Integers, rights: Integers, lengths: Integers) -> Tokenised:
        before, after = self._frame
        bounds = bounds_of(lengths + before + after)
        columns = np.zeros((3, bounds[-1]), np.int64)
        columns[0, bounds[:-1, None] + np.arange(before)] = self._before
        columns[0, bounds[1:, None] + np.arange(-after, 0)] = self._after
        places = np.arange(len(ids)) + np.repeat(before + np.arange(len(lengths)) * (before + after), lengths)
        for column, values in zip(columns, (ids, lefts, rights), strict=True):
            column[places] = values
        return Tokenised(columns[0], columns[1], columns[2], np.diff(bounds), self._frame)


class _Columns:
    """A table of integers that grows by doubling."""

    def __init__(self, count: int) -> None:
        self._table, self.rows = np.empty((0, count), np.int64), 0

    def extend(self, *columns: Integers) -> None:
        rows = self.rows + len(columns[0])
        if rows > len(self._table):
            self._table = np.pad(self._table, ((0, rows), (0, 0)))
        self._table[self.rows : rows], self.rows = np.column_stack(columns), rows

    def take(self, rows: Integers) -> Integers:
        return self._table.take(rows, axis=0).T
