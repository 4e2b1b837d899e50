"""From a character span in a sentence to the word pieces that the encoder sees."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from polyspark.encoding.tokenised import Integers, Tokenised, bounds_of, sizes_of, tokenise
from polyspark.encoding.word_memo import WordMemo

_CHUNKS_AHEAD = 2
_ID = np.dtype(">i4")  # big-endian, so that the bytes sort as the ids do


class Pieces(NamedTuple):
    packed_ids: bytes  # which Python cuts, hashes and joins without an object for each piece
    target: tuple[int, ...]  # positions among the ids; empty if the tokenizer drops the whole span
    windowed: bool = False

    @property
    def length(self) -> int:
        return len(self.packed_ids) // _ID.itemsize


def end_to_end(batch: Sequence[Pieces]) -> tuple[Integers, Integers, Integers]:
    """The distinct sentences' ids in one row, their lengths, and where in that row each context's target is."""
    numbers: dict[bytes, int] = {}
    sentences = [numbers.setdefault(pieces.packed_ids, len(numbers)) for pieces in batch]
    lengths, targets = sizes_of(numbers) // _ID.itemsize, [pieces.target for pieces in batch]
    starts = np.repeat(bounds_of(lengths)[sentences], sizes_of(targets))
    places = starts + np.fromiter(chain.from_iterable(targets), np.int64)
    return np.frombuffer(b"".join(numbers), _ID).astype(np.int64), lengths, places


def split_into_pieces(
    tokenizer: Tokenizer | WordMemo,
    texts: Sequence[str],
    spans: Sequence[tuple[int, int]],
    limit: int,
    characters: float,
) -> Iterator[dict[int, Pieces]]:
    """Each context's pieces under its row, in chunks of about so many characters, the longest texts first.

    Tokenising, most of which needs no GIL, works ahead while the caller uses a chunk.
    """
    if not len(texts):
        return
    sizes = sizes_of(texts)
    order = np.argsort(-sizes, kind="stable")
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes[order]) // characters)) + 1
    chunks = [rows.tolist() for rows in np.split(order, cuts)]
    split = tokenizer.tokenise if isinstance(tokenizer, WordMemo) else partial(tokenise, tokenizer)
    with ThreadPoolExecutor(1) as executor:
        started = (executor.submit(split, [texts[row] for row in rows]) for rows in chunks)
        ahead = deque(islice(started, _CHUNKS_AHEAD))
        for rows in chunks:
            ahead.extend(islice(started, 1))
            yield dict(zip(rows, _locate(ahead.popleft().result(), [spans[row] for row in rows], limit), strict=True))


def _locate(tokenised: Tokenised, spans: list[tuple[int, int]], limit: int) -> list[Pieces]:
    ids, lefts, rights, lengths, frame = tokenised
    edges = np.fromiter(chain.from_iterable(spans), np.int64)
    places = np.flatnonzero((lefts < np.repeat(edges[1::2], lengths)) & (rights > np.repeat(edges[::2], lengths)))
    bounds = bounds_of(lengths)
    target_bounds = np.searchsorted(places, bounds)
    counts = np.diff(target_bounds)
    packed, positions = ids.astype(_ID).tobytes(), tuple((places - np.repeat(bounds[:-1], counts)).tolist())
    cuts = zip(pairwise((bounds * _ID.itemsize).tolist()), pairwise(target_bounds.tolist()), strict=True)
    located = [Pieces(packed[start:end], positions[first:stop]) for (start, end), (first, stop) in cuts]
    for row in np.flatnonzero((lengths > limit) & (counts > 0)):
        located[row] = _window(ids[bounds[row] : bounds[row + 1]], located[row].target, frame, limit)
    return located


def _window(ids: Integers, target: tuple[int, ...], frame: tuple[int, int], limit: int) -> Pieces:
    first, stop, room = frame[0], len(ids) - frame[1], limit - sum(frame)
    target = target[:room]
    left = min(max(first, target[0] - (room - len(target)) // 2), stop - room)
    window = np.concatenate([ids[:first], ids[left : left + room], ids[stop:]])
    return Pieces(window.astype(_ID).tobytes(), tuple(i - left + first for i in target), windowed=True)
