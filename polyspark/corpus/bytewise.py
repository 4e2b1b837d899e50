"""Small steps over UTF-8 bytes that the compiled scanners share."""

import numpy as np
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled, inlined
from polyspark.compute.simd_bytes import (
    SHORT,
    SLACK,
    Bytes,
    lowest_bit,
    matches,
    short_agreement,
    short_copy,
    short_matches,
)

TAB, _NEWLINE, SPACE, HASH, AMPERSAND, SLASH, SEMICOLON, LESS, EQUALS, GREATER = b"\t\n #&/;<=>"
_QUOTE, _APOSTROPHE, _ZERO, _NINE, _A, _F, _X = b"\"'09afx"


def literal(text: str) -> Bytes:
    return np.frombuffer(text.encode(), np.uint8)


_ENTITY_NAMES = tuple(map(literal, ("&amp;", "&lt;", "&gt;", "&quot;", "&apos;")))
_ENTITY_VALUES = literal("&<>\"'")


@inlined
def split_line(data: Bytes, at: int, ends: NDArray[np.intp]) -> tuple[int, int]:
    """Notes where the line's fields end, as far as `ends` has room. Returns its number of tabs, and its end."""
    fields, last = 0, len(ends) - 1
    while True:
        newlines = matches(data, at, _NEWLINE)
        stops = (matches(data, at, TAB) | newlines) & (newlines ^ (newlines - 1))
        while stops:
            ends[np.uintp(min(fields, last))] = at + lowest_bit(stops)
            stops, fields = stops & (stops - 1), fields + 1
        if newlines:
            return fields - 1, at + lowest_bit(newlines)
        at += SLACK


@inlined
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: each bit of the result depends on every bit of the value."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@inlined
def byte_at(data: Bytes, at: int) -> int:
    return data[np.uintp(at)]  # unsigned, or it would be checked for a negative index


@inlined
def is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@inlined
def read_number(data: Bytes, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and its end, which is `at` if there is none."""
    value = 0
    while is_digit(byte_at(data, at)):
        value, at = value * 10 + byte_at(data, at) - _ZERO, at + 1
    return value, at


@inlined
def starts_with(data: Bytes, start: int, end: int, prefix: Bytes) -> bool:
    return end - start >= len(prefix) and _holds(data, start, prefix)


@inlined
def equals(data: Bytes, start: int, end: int, word: Bytes) -> bool:
    return end - start == len(word) and _holds(data, start, word)


@inlined
def _holds(data: Bytes, at: int, word: Bytes) -> bool:
    i = 0
    while i < len(word) and byte_at(data, at + i) == word[i]:
        i += 1
    return i == len(word)


@inlined
def same(left: Bytes, left_start: int, right: Bytes, right_start: int, length: int) -> bool:
    agreed = 0
    while True:
        more = lowest_bit(~short_agreement(left, left_start + agreed, right, right_start + agreed))
        agreed += more
        if agreed >= length or more < SHORT:
            return agreed >= length


@inlined
def find_byte(data: Bytes, at: int, end: int, byte: int) -> int:
    """`end` if it is not there."""
    while at < end:
        found = matches(data, at, byte)
        if found:
            return min(at + lowest_bit(found), end)
        at += SLACK
    return end


@inlined
def find(data: Bytes, start: int, end: int, word: Bytes) -> int:
    for at in range(start, end - len(word) + 1):
        if _holds(data, at, word):
            return at
    return -1


@inlined
def trim(data: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and byte_at(data, start) <= SPACE:
        start += 1
    while start < end and byte_at(data, end - 1) <= SPACE:
        end -= 1
    return start, end


@inlined
def name_end(data: Bytes, at: int, end: int) -> int:
    """The end of the XML name that starts at `at`."""
    while at < end and data[at] > SPACE and data[at] != GREATER and data[at] != SLASH and data[at] != EQUALS:
        at += 1
    return at


@inlined
def next_attribute(data: Bytes, at: int, end: int) -> tuple[int, int, int, int]:
    """The spans of the next name="value" in a tag. If there is none, the name is empty and at the `>`."""
    while at < end and data[at] != GREATER:
        name, stop = at, name_end(data, at, end)
        at = max(stop, name + 1)
        if stop > name:
            while at < end and (data[at] <= SPACE or data[at] == EQUALS):
                at += 1
            if at < end and (data[at] == _QUOTE or data[at] == _APOSTROPHE):
                close = find_byte(data, at + 1, end, data[at])
                if close == end:
                    return end, end, end, end
                return name, stop, at + 1, close
    return at, at, at, at


@inlined
def copy(data: Bytes, start: int, end: int, out: Bytes, at: int, escaped: bool) -> int:
    """Append to `out` at `at`, and return the new end. If `escaped`, XML's own entities are resolved."""
    while start < end:
        short_copy(data, start, out, at)
        plain = min(end - start, SHORT)
        entity = lowest_bit(short_matches(data, start, AMPERSAND)) if escaped else SHORT
        if entity < plain:
            start, at = _copy_entity(data, start + entity, end, out, at + entity)
        else:
            start, at = start + plain, at + plain
    return at


@compiled
def _copy_entity(data: Bytes, start: int, end: int, out: Bytes, at: int) -> tuple[int, int]:
    for entity in range(len(_ENTITY_NAMES)):
        if starts_with(data, start, end, _ENTITY_NAMES[entity]):
            out[at] = _ENTITY_VALUES[entity]
            return start + len(_ENTITY_NAMES[entity]), at + 1
    if start + 3 < end and data[start + 1] == HASH:
        base, i = (16, start + 3) if data[start + 2] == _X else (10, start + 2)
        code = 0
        while i < end and code <= 0x10FFFF and (is_digit(data[i]) or (base == 16 and _A <= data[i] | 32 <= _F)):
            code = code * base + (data[i] - _ZERO if is_digit(data[i]) else (data[i] | 32) - _A + 10)
            i += 1
        if i < end and data[i] == SEMICOLON and (0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF):
            more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)  # UTF-8's continuation bytes
            out[at] = ((0xFF80 >> more) & 0xFF if more else 0) | code >> 6 * more
            for k in range(1, more + 1):
                out[at + k] = 0x80 | (code >> 6 * (more - k)) & 0x3F
            return i + 1, at + more + 1
    out[at] = AMPERSAND
    return start + 1, at + 1
