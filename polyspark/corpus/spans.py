"""Strings that still lie where they were read."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_in_place
from polyspark.compute.simd_bytes import Bytes, room_for, with_slack
from polyspark.corpus.bytewise import copy

Table = NDArray[np.int32]
Rows = NDArray[np.integer]

SEPARATOR = "\t"
_SEPARATOR_BYTE = ord(SEPARATOR)


class Spans(NamedTuple):
    """Strings given by their positions in an array of bytes, so that only the wanted ones are ever copied."""

    data: Bytes
    table: Table  # a row a string, with its start in `column` and its end in the next
    column: int
    escaped: bool = False  # whether `data` may hold XML entities

    @classmethod
    def between(cls, content: bytes | memoryview, bounds: Rows) -> "Spans":
        """Return the strings that lie between consecutive bounds."""
        return cls(with_slack(content), np.column_stack([bounds[:-1], bounds[1:]]), 0)

    @classmethod
    def of(cls, strings: pa.StringArray) -> "Spans":
        """Return the strings of an Arrow array."""
        _, offsets, content = strings.buffers()
        bounds = np.frombuffer(offsets, np.int32)[strings.offset :][: len(strings) + 1]
        return cls.between(memoryview(content), bounds)

    def take(self, rows: Rows) -> "Spans":
        """Return some of the strings, still as spans."""
        return self._replace(table=self.table.take(rows, axis=0))

    def strings(self, rows: Rows) -> pa.StringArray:
        """Return a copy of some of the strings."""
        return self.joined(rows, rows + 1)

    def joined(self, firsts: Rows, stops: Rows) -> pa.StringArray:
        """Return each range of rows as one string, with SEPARATOR between the rows."""
        firsts, stops = firsts.astype(np.intp, copy=False), stops.astype(np.intp, copy=False)
        offsets = np.zeros(len(firsts) + 1, np.int32)
        out = room_for(_size(self.table, self.column, firsts, stops))
        _join(*self, firsts, stops, offsets, out)
        return pa.StringArray.from_buffers(len(firsts), pa.py_buffer(offsets), pa.py_buffer(out))


@compiled_in_place
def _size(table: Table, column: int, firsts: Rows, stops: Rows) -> int:
    """Return enough bytes for the joined ranges."""
    size = 0
    for i in range(len(firsts)):
        for row in range(firsts[i], stops[i]):
            size += table[row, column + 1] - table[row, column] + 1
    return size


@compiled_in_place
def _join(
    data: Bytes, table: Table, column: int, escaped: bool, firsts: Rows, stops: Rows, offsets: Table, out: Bytes
) -> None:
    """Write the joined ranges to `out`, and the end of each to `offsets`."""
    at = 0
    for i in range(len(firsts)):
        for row in range(firsts[i], stops[i]):
            out[at] = _SEPARATOR_BYTE  # overwritten by a range's first string, which saves a branch
            at = copy(data, table[row, column], table[row, column + 1], out, at + (row > firsts[i]), escaped)
        offsets[i + 1] = at
