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
_ONE_PIECE = "a"  # a text that shows which special pieces the tokenizer adds


def splits_word_by_word(tokenizer: Tokenizer) -> bool:
    """Return whether the tokenizer treats each word by itself, so that a `WordMemo` can stand in for it."""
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
    """A stand-in for a tokenizer that `splits_word_by_word`, which remembers the pieces of the words it has seen."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._lock = Lock()
        in_added_tokens = "".join(token.content for token in tokenizer.get_added_tokens_decoder().values())
        marks = {" ", *string.punctuation} - set(in_added_tokens)  # "[MASK]" must stay whole
        self._starts_word = bytes(chr(byte) in marks for byte in range(256))  # a table for `bytes.translate`

        example = flatten([tokenizer.encode(_ONE_PIECE)])
        self._frame = example.frame
        before, _ = example.frame
        self._ids_before = example.ids[:before]
        self._ids_after = example.ids[before + 1 :]
        self.forget()

    def forget(self) -> None:
        """Empty the memo."""
        self._numbers = Memo(self._number_new_word)  # each word's row in `_words`
        self._words = _Columns(3)  # its first row in `_pieces`, its number of pieces, its number of characters
        self._pieces = _Columns(3)  # its id, and its left and right offsets in its word
        self._new: list[str] = []  # the words that have a number and are not yet in `_words`
        self._characters = 0
        self._is_half_updated = False  # an interruption leaves this set

    def tokenise(self, texts: list[str]) -> Tokenised:
        """Return the word pieces of the texts, just as the tokenizer itself would."""
        words = self._cut(" " + " ".join(texts))  # the space before each text makes it start a word
        with self._lock:
            first_pieces, piece_counts, word_sizes = self._look_up(words)
            piece_bounds = bounds_of(piece_counts)
            piece_rows = np.arange(piece_bounds[-1]) + np.repeat(first_pieces - piece_bounds[:-1], piece_counts)
            ids, lefts, rights = self._pieces.take(piece_rows)

        # The offsets count from the start of each piece's word, and must count from the start of its text.
        word_starts = bounds_of(word_sizes)
        text_starts = bounds_of(sizes_of(texts) + 1)
        first_words = np.searchsorted(word_starts, text_starts)
        word_starts_in_text = word_starts[:-1] - np.repeat(text_starts[:-1] + 1, np.diff(first_words))
        shifts = np.repeat(word_starts_in_text, piece_counts)
        lengths = np.diff(piece_bounds[first_words])
        return self._framed(ids, lefts + shifts, rights + shifts, lengths)

    def _cut(self, text: str) -> Spans:
        """Return the words of a text that starts with a space."""
        data = text.encode()
        starts = np.flatnonzero(np.frombuffer(data.translate(self._starts_word), bool))
        return Spans.between(data, np.append(starts, len(data)))

    def _look_up(self, words: Spans) -> Integers:
        """Return the three columns of `_words` for these words, first learning those that are new."""
        if self._characters > _MOST_CHARACTERS or self._is_half_updated:
            self.forget()
        self._is_half_updated = True
        numbers = self._numbers.over(words)
        if self._new:
            self._learn_new_words()
        self._is_half_updated = False
        return self._words.take(numbers)

    def _number_new_word(self, word: str) -> int:
        """Return the row of `_words` that a new word will have once it is learnt."""
        self._new.append(word)
        return self._words.rows + len(self._new) - 1

    def _learn_new_words(self) -> None:
        """Ask the tokenizer for the pieces of the new words, joined into lines, and add them to the tables."""
        word_sizes = sizes_of(self._new)
        word_starts = bounds_of(word_sizes)  # as if all lines were one text
        line_firsts = range(0, len(self._new), _WORDS_IN_A_LINE)
        lines = ["".join(self._new[first : first + _WORDS_IN_A_LINE]) for first in line_firsts]
        found = flatten(self._tokenizer.encode_batch(lines, add_special_tokens=False))

        # The offsets count from the start of each piece's line, and must count from the start of its word.
        line_starts = np.repeat(word_starts[:-1:_WORDS_IN_A_LINE], found.lengths)
        piece_bounds = np.searchsorted(found.lefts + line_starts, word_starts)
        piece_counts = np.diff(piece_bounds)
        shifts = line_starts - np.repeat(word_starts[:-1], piece_counts)

        self._words.extend(piece_bounds[:-1] + self._pieces.rows, piece_counts, word_sizes)
        self._pieces.extend(found.ids, found.lefts + shifts, found.rights + shifts)
        self._characters += int(word_starts[-1])
        self._new = []

    def _framed(self, ids: Integers, lefts: Integers, rights: Integers, lengths: Integers) -> Tokenised:
        """Put the special pieces, such as [CLS] and [SEP], around each text's own. Their offsets are zero."""
        before, after = self._frame
        bounds = bounds_of(lengths + before + after)
        framed_ids, framed_lefts, framed_rights = np.zeros((3, bounds[-1]), np.int64)
        framed_ids[bounds[:-1, None] + np.arange(before)] = self._ids_before
        framed_ids[bounds[1:, None] + np.arange(-after, 0)] = self._ids_after

        specials_ahead = before + np.arange(len(lengths)) * (before + after)  # of each text's own pieces
        places = np.arange(len(ids)) + np.repeat(specials_ahead, lengths)
        framed_ids[places] = ids
        framed_lefts[places] = lefts
        framed_rights[places] = rights
        return Tokenised(framed_ids, framed_lefts, framed_rights, np.diff(bounds), self._frame)


class _Columns:
    """A table of integers that grows by doubling."""

    def __init__(self, count: int) -> None:
        self._table = np.empty((0, count), np.int64)
        self.rows = 0

    def extend(self, *columns: Integers) -> None:
        """Add rows, which are given column by column."""
        rows = self.rows + len(columns[0])
        if rows > len(self._table):
            self._table = np.pad(self._table, ((0, rows), (0, 0)))
        self._table[self.rows : rows] = np.column_stack(columns)
        self.rows = rows

    def take(self, rows: Integers) -> Integers:
        """Return some rows, column by column."""
        return self._table.take(rows, axis=0).T
