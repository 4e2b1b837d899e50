"""From a character span in a sentence to the word pieces that the encoder sees."""

from collections.abc import Sequence
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer


class Pieces(NamedTuple):
    ids: tuple[int, ...]
    target: tuple[int, ...]  # positions in `ids`; empty if the tokenizer drops the whole span
    windowed: bool = False


def split_into_pieces(
    tokenizer: Tokenizer, texts: Sequence[str], spans: Sequence[tuple[int, int]], limit: int
) -> list[Pieces]:
    encodings = tokenizer.encode_batch(list(texts))
    return [_locate(encoding, *span, limit) for encoding, span in zip(encodings, spans, strict=True)]


def _locate(encoding: Encoding, start: int, end: int, limit: int) -> Pieces:
    ids = encoding.ids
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
