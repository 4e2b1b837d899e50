"""Cuts a stream of chunks anew, so that no line or record is torn."""

import re
from collections.abc import Callable, Iterable, Iterator

from polyspark.corpus.formats.base import SENTENCE_LIMIT, UnreadableError


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the chunks again, cut only where a line ends."""
    too_long = f"a line is longer than the limit of {SENTENCE_LIMIT >> 20} MB"
    return _cut(chunks, lambda content: content.rfind(b"\n") + 1, too_long)


def whole_records(chunks: Iterable[bytes], boundary: re.Pattern[bytes], too_long: str) -> Iterator[bytes]:
    """Yield the chunks again, cut only at the end of a match. `too_long` is the error for a record past the limit."""
    return _cut(chunks, lambda content: max((match.end() for match in boundary.finditer(content)), default=0), too_long)


def _cut(chunks: Iterable[bytes], last_end: Callable[[bytes], int], too_long: str) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        rest += chunk
        end = last_end(rest)
        yield rest[:end]
        rest = rest[end:]
        if len(rest) > SENTENCE_LIMIT:
            raise UnreadableError(too_long)
    yield rest
