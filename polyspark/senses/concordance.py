"""Cuts sentences around their targets, a column at a time, as a run can have 60 million of them."""

import numpy as np
import pyarrow as pa


def cut_texts(texts: pa.StringArray, starts: pa.Array, ends: pa.Array) -> list[pa.StringArray]:
    """Return the three columns `text[:start]`, `text[start:end]` and `text[end:]`.

    Arrow slices only at one position for all rows. So this lays new offsets, three for each text, over the same bytes.
    """
    _, offsets, data = texts.buffers()
    byte_bounds = np.frombuffer(offsets, np.int32, count=len(texts) + 1, offset=4 * texts.offset)
    first_bytes, last_bound = byte_bounds[:-1], byte_bounds[-1]

    # Counted through all the texts, a byte's position is its character's plus the UTF-8 continuation bytes before it.
    is_continuation = np.frombuffer(data, np.uint8, count=last_bound) >> 6 == 0b10
    continuations = np.flatnonzero(is_continuation)
    characters_before_continuation = continuations - np.arange(len(continuations))
    first_characters = first_bytes - np.searchsorted(continuations, first_bytes)

    character_cuts = np.column_stack(
        [first_characters, first_characters + starts.to_numpy(), first_characters + ends.to_numpy()]
    ).ravel()
    byte_cuts = character_cuts + np.searchsorted(characters_before_continuation, character_cuts, "right")
    new_offsets = np.append(byte_cuts, last_bound).astype(np.int32)
    pieces = pa.StringArray.from_buffers(len(byte_cuts), pa.py_buffer(new_offsets), data)
    return [pieces.take(np.arange(first, len(pieces), 3)) for first in range(3)]
