"""From a character span in a sentence to the word pieces that the encoder sees."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

_CHUNKS_AHEAD = 2


class Pieces(NamedTuple):
    ids: tuple[int, ...]
    target: tuple[int, ...]  # positions in `ids`; empty if the tokenizer drops the whole span
    windowed: bool = False


def end_to_end(batch: Sequence[Pieces]) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """All sentences' ids in one row, each sentence's length, and where in that row the targets are."""
    lengths = np.array([len(pieces.ids) for pieces in batch])
    ids = np.fromiter(chain.from_iterable(pieces.ids for pieces in batch), np.int64, lengths.sum())
    starts = (np.cumsum(lengths) - lengths).tolist()
    return ids, lengths, np.array([s + i for s, pieces in zip(starts, batch, strict=True) for i in pieces.target])


def split_into_pieces(
    tokenizer: Tokenizer, texts: Sequence[str], spans: Sequence[tuple[int, int]], limit: int, characters: float
) -> Iterator[dict[int, Pieces]]:
    """Each context's pieces under its row, in chunks of about so many characters, the longest texts first.

    The tokenizer works ahead while the caller uses a chunk. Only that goes to another thread, because it needs no
    GIL: a thread that ran Python would hold up each of the caller's torch calls for milliseconds.
    """
    sizes = np.array([len(text) for text in texts], np.int64)
    order = np.argsort(-sizes, kind="stable")
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes[order]) // characters)) + 1
    chunks = [rows.tolist() for rows in np.split(order, cuts)]
    with ThreadPoolExecutor(1) as executor:
        started = (executor.submit(tokenizer.encode_batch, [texts[row] for row in rows]) for rows in chunks)
        ahead = deque(islice(started, _CHUNKS_AHEAD))
        for rows in chunks:
            ahead.extend(islice(started, 1))
            yield {row: _locate(e, spans[row], limit) for row, e in zip(rows, ahead.popleft().result(), strict=True)}


def _locate(encoding: Encoding, span: tuple[int, int], limit: int) -> Pieces:
    ids, (start, end) = encoding.ids, span
    # [CLS] and its kin have the offsets (0, 0), so they overlap nothing.
    target = [i for i, (left, right) in enumerate(encoding.offsets) if left < end and right > start]
    if len(ids) <= limit or not target:
        return Pieces(tuple(ids), tuple(target))

    in_text = [i for i, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
    first, stop = in_text[0], in_text[-1] + 1
    room = limit - (len(ids) - len(in_text))
    target = target[:room]
    left = min(max(first, target[0] - (room - len(target)) // 2), stop - room)
    window = ids[:first] + ids[left : left + room] + ids[stop:]
    return Pieces(tuple(window), tuple(i - left + first for i in target), windowed=True)
