"""Cuts sentences around their targets, a column at a time, as a run can have 60 million of them."""

import numpy as np
import pyarrow as pa


def cut_texts(texts: pa.StringArray, starts: pa.Array, ends: pa.Array) -> list[pa.StringArray]:
    """text[:start], text[start:end] and text[end:]. Arrow slices only at one position for all rows."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    # A byte's position is its character's, plus the UTF-8 continuation bytes before it.
    continuations = np.flatnonzero(np.frombuffer(data, np.uint8, bounds[-1]) >> 6 == 2)
    characters_before = continuations - np.arange(len(continuations))
    firsts = bounds[:-1] - np.searchsorted(continuations, bounds[:-1])
    cuts = np.column_stack([firsts, firsts + starts.to_numpy(), firsts + ends.to_numpy()]).ravel()
    cuts = np.append(cuts + np.searchsorted(characters_before, cuts, "right"), bounds[-1]).astype(np.int32)
    pieces = pa.StringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), data)
    return [pieces.take(np.arange(piece, len(pieces), 3)) for piece in range(3)]
