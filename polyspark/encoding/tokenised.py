"""What a tokenizer makes of many texts, as a few flat arrays."""

from collections.abc import Iterable, Sequence, Sized
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

Integers = NDArray[np.int64]


class Tokenised(NamedTuple):
    """The texts' pieces lie end to end."""

    ids: Integers
    lefts: Integers  # a piece covers text[left:right]; [CLS] and its kin have (0, 0), so they overlap nothing
    rights: Integers
    lengths: Integers  # of each text, in pieces
    frame: tuple[int, int]  # how many pieces the tokenizer puts before each text, and how many after


def flatten(encodings: Sequence[Encoding]) -> Tokenised:
    lengths = sizes_of(encodings)
    ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int64)
    offsets = np.fromiter(chain.from_iterable(chain.from_iterable(e.offsets for e in encodings)), np.int64)
    in_text = [sequence is not None for sequence in encodings[int(lengths.argmax())].sequence_ids]
    frame = (in_text.index(True), in_text[::-1].index(True)) if any(in_text) else (0, 0)
    return Tokenised(ids, offsets[::2], offsets[1::2], lengths, frame)


def tokenise(tokenizer: Tokenizer, texts: list[str]) -> Tokenised:
    return flatten(tokenizer.encode_batch(texts))


def sizes_of(items: Iterable[Sized]) -> Integers:
    return np.fromiter(map(len, items), np.int64)


def bounds_of(lengths: Integers) -> Integers:
    """Where each of some runs that lie end to end starts, and then where the last one ends."""
    return np.append(0, np.cumsum(lengths))
