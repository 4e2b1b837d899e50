"""Calls a Python function once for each distinct string, and not once for each token."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_in_place, inlined
from polyspark.compute.simd_bytes import Bytes, eight_bytes
from polyspark.corpus.bytewise import mix
from polyspark.corpus.spans import Spans, Table

Integers = NDArray[np.int64]
# An open hash table. A row holds the two halves of a string's key, and the string's number from 1; 0 if it is free.
Slots = NDArray[np.uint64]
_LOW, _HIGH, _NUMBER = range(3)

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)  # masks for a word's first bytes
_LONGEST_PLAIN = 15  # bytes of a string that is its own key; the sixteenth holds its length
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


class Memo:
    """A function from strings to integers that remembers its results."""

    def __init__(self, function: Callable[[str], int]) -> None:
        self._function = function
        self._slots: Slots = np.zeros((1024, 3), np.uint64)
        self._values = np.zeros(1, np.int64)  # by the string's number

    def over(self, spans: Spans) -> Integers:
        """Return the function's value for each string. It is called for new ones only, in the order they come."""
        numbers = np.empty(len(spans.table), np.int64)
        new_rows = np.empty(len(spans.table), np.int64)
        done = 0
        while True:
            done, new = _number(
                spans.data, spans.table, spans.column, self._slots, len(self._values), done, numbers, new_rows
            )
            if new:
                values = list(map(self._function, spans.strings(new_rows[:new]).to_pylist()))
                self._values = np.append(self._values, values)
            if done == len(numbers):
                return self._values.take(numbers)
            self._grow()

    def _grow(self) -> None:
        larger = np.zeros((2 * len(self._slots), 3), np.uint64)
        _refill(self._slots, larger)
        self._slots = larger


def tag_memo(*patterns: str) -> Memo:
    """Return a memo that gives the number, from 1, of the first pattern to match a whole tag; 0 if none does."""

    def first_match(tag: str) -> int:
        return next((number for number, pattern in enumerate(patterns, 1) if re.fullmatch(pattern, tag)), 0)

    return Memo(first_match)


@inlined
def _key(data: Bytes, start: int, length: int) -> tuple[np.uint64, np.uint64]:
    """Return a key in two halves: a short string itself, with its length; of a longer one, a hash of 127 bits."""
    if length <= _LONGEST_PLAIN:
        low = eight_bytes(data, start) & _LOW_BYTES[np.uintp(min(length, 8))]
        high = eight_bytes(data, start + 8) & _LOW_BYTES[np.uintp(max(length - 8, 0))]
        return low, high | np.uint64(length << 56)
    low = high = np.uint64(length)
    for at in range(0, length, 8):
        low = mix(low ^ eight_bytes(data, start + min(at, length - 8)))
        high = mix(high + low)
    return low, high | np.uint64(1 << 63)


@inlined
def _slot_of(slots: Slots, low: np.uint64, high: np.uint64) -> np.uint64:
    """Return the slot that holds a key, or else the free one where it belongs."""
    last = np.uint64(len(slots) - 1)  # a mask, as the length is a power of two
    slot = mix(low + high * np.uint64(_GOLDEN_RATIO)) & last
    while slots[slot, _NUMBER] and (slots[slot, _LOW] != low or slots[slot, _HIGH] != high):
        slot = (slot + np.uint64(1)) & last
    return slot


@compiled_in_place
def _number(
    data: Bytes, table: Table, column: int, slots: Slots, known: int, done: int, numbers: Integers, new_rows: Integers
) -> tuple[int, int]:
    """Write the strings' numbers from the row `done` on, until the slots are half full.

    New strings are numbered from `known`, and the row where each first stands goes to `new_rows`. Return how many rows
    are done, and how many strings are new.
    """
    new = 0
    starts, ends = np.uintp(column), np.uintp(column + 1)  # unsigned, or they would be checked for a negative index
    for row in range(np.uintp(done), np.uintp(len(table))):
        low, high = _key(data, table[row, starts], table[row, ends] - table[row, starts])
        slot = _slot_of(slots, low, high)
        if not slots[slot, _NUMBER]:
            if 2 * (known + new) > len(slots):
                return int(np.intp(row)), new
            slots[slot, _LOW], slots[slot, _HIGH] = low, high
            slots[slot, _NUMBER] = known + new
            new_rows[new] = row
            new += 1
        numbers[row] = slots[slot, _NUMBER]
    return len(table), new


@compiled_in_place
def _refill(full: Slots, slots: Slots) -> None:
    """Copy every entry of a table to a larger one."""
    for old in range(len(full)):
        if full[old, _NUMBER]:
            slot = _slot_of(slots, full[old, _LOW], full[old, _HIGH])
            for column in (_LOW, _HIGH, _NUMBER):
                slots[slot, column] = full[old, column]
