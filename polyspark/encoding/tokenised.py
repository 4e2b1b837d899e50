"""What a tokenizer makes of many texts, as a few flat arrays."""

from collections.abc import Iterable, Sequence, Sized
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

Integers = NDArray[np.int64]


class Tokenised(NamedTuple):
    """The word pieces of some texts, which lie end to end."""

    ids: Integers
    lefts: Integers  # a piece covers text[left:right]; [CLS] and its kin have (0, 0), so they overlap nothing
    rights: Integers
    lengths: Integers  # of each text, in pieces
    frame: tuple[int, int]  # how many pieces the tokenizer puts before each text, and how many after


def flatten(encodings: Sequence[Encoding]) -> Tokenised:
    """Return a tokenizer's results for one or more texts as flat arrays."""
    lengths = sizes_of(encodings)
    ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int64)
    offset_pairs = chain.from_iterable(encoding.offsets for encoding in encodings)
    offsets = np.fromiter(chain.from_iterable(offset_pairs), np.int64)
    longest = encodings[int(lengths.argmax())]  # an empty text would not show where the frame's two parts meet
    return Tokenised(ids, offsets[::2], offsets[1::2], lengths, _frame_of(longest))


def _frame_of(encoding: Encoding) -> tuple[int, int]:
    """Return how many special pieces come before the text's own, and how many after."""
    in_text = [sequence is not None for sequence in encoding.sequence_ids]
    if not any(in_text):
        return 0, 0
    return in_text.index(True), in_text[::-1].index(True)


def tokenise(tokenizer: Tokenizer, texts: list[str]) -> Tokenised:
    """Return the word pieces of the texts."""
    return flatten(tokenizer.encode_batch(texts))


def sizes_of(items: Iterable[Sized]) -> Integers:
    """Return the length of each item."""
    return np.fromiter(map(len, items), np.int64)


def bounds_of(lengths: Integers) -> Integers:
    """Return where each of some runs that lie end to end starts, and then where the last one ends."""
    return np.append(0, np.cumsum(lengths))
