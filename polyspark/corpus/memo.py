"""Python once for each distinct string, not once for each token."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled_in_place, inlined
from polyspark.compute.simd_bytes import Bytes, eight_bytes
from polyspark.corpus.bytewise import mix
from polyspark.corpus.spans import Spans, Table

Integers = NDArray[np.int64]
Slots = NDArray[np.uint64]  # an open hash table: the two halves of a key, and the string's number from 1

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_LONGEST_PLAIN = 15


class Memo:
    def __init__(self, function: Callable[[str], int]) -> None:
        self._function = function
        self._slots: Slots = np.zeros((1024, 3), np.uint64)
        self._values = np.zeros(1, np.int64)  # by number

    def over(self, spans: Spans) -> Integers:
        numbers, firsts, done = np.empty(len(spans.table), np.int64), np.empty(len(spans.table), np.int64), 0
        while True:
            done, new = _number(*spans[:3], self._slots, len(self._values), done, numbers, firsts)
            if new:
                values = list(map(self._function, spans.strings(firsts[:new]).to_pylist()))
                self._values = np.append(self._values, values)
            if done == len(numbers):
                return self._values.take(numbers)
            full, self._slots = self._slots, np.zeros((2 * len(self._slots), 3), np.uint64)
            _refill(full, self._slots)


def tag_memo(*patterns: str) -> Memo:
    """Gives the number, from 1, of the first pattern that matches the whole tag; 0 if none does."""
    return Memo(lambda tag: next((n for n, pattern in enumerate(patterns, 1) if re.fullmatch(pattern, tag)), 0))


@inlined
def _key(data: Bytes, start: int, length: int) -> tuple[np.uint64, np.uint64]:
    """A short string itself, with its length; of a longer one, a hash of 127 bits."""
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
    last = np.uint64(len(slots) - 1)
    slot = mix(low + high * np.uint64(0x9E3779B97F4A7C15)) & last
    while slots[slot, 2] and (slots[slot, 0] != low or slots[slot, 1] != high):
        slot = (slot + np.uint64(1)) & last
    return slot


@compiled_in_place
def _number(
    data: Bytes, table: Table, column: int, slots: Slots, known: int, done: int, numbers: Integers, firsts: Integers
) -> tuple[int, int]:
    """Goes on until the slots are half full. Returns the rows done, and how many `firsts` hold a new string."""
    new, starts, ends = 0, np.uintp(column), np.uintp(column + 1)
    for row in range(np.uintp(done), np.uintp(len(table))):
        low, high = _key(data, table[row, starts], table[row, ends] - table[row, starts])
        slot = _slot_of(slots, low, high)
        if not slots[slot, 2]:
            if 2 * (known + new) > len(slots):
                return int(np.intp(row)), new
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = low, high, known + new
            firsts[new], new = row, new + 1
        numbers[row] = slots[slot, 2]
    return len(table), new


@compiled_in_place
def _refill(full: Slots, slots: Slots) -> None:
    for old in range(len(full)):
        if full[old, 2]:
            slot = _slot_of(slots, full[old, 0], full[old, 1])
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = full[old, 0], full[old, 1], full[old, 2]
