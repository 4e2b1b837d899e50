"""Keeps a file open from one of its splits to the next, as a compressed one can only be read from its start."""

from collections import deque
from contextlib import ExitStack
from typing import IO, Protocol

from polyspark.compute.cancellation import check_cancelled
from polyspark.corpus.formats.base import SENTENCE_LIMIT
from polyspark.corpus.listing import CorpusFile
from polyspark.io.files import open_bytes

_LOOK_BACK = 3 * SENTENCE_LIMIT  # a search for a boundary reads at most twice the limit ahead
_SKIP_BYTES = 1 << 20


class Stream(Protocol):
    """The inflated bytes of a file."""

    def read(self, size: int, /) -> bytes:
        """Return at most so many bytes; none at the end of the file."""

    def seek(self, position: int, /) -> object:
        """Go to a position in the inflated file."""


class OpenFile(ExitStack):
    """The one file that a task has open. An error in reading it is named on leaving the context."""

    _file: CorpusFile | None = None
    _stream: Stream

    def stream(self, file: CorpusFile, *, whole: bool) -> Stream:
        """Return the file's bytes: from its start if it is to be read `whole`, or else as a stream that can seek."""
        if whole or file != self._file:
            self.close()
            stream = self.enter_context(open_bytes(file.location))
            self._file = file
            self._stream = _Inflating(stream) if file.compressed and not whole else stream
        return self._stream


class _Inflating:
    """A compressed file that seeks forward by reading, and a little way back from memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0
        self._inflated = 0  # how far the stream itself has been read
        self._recent: deque[tuple[int, bytes]] = deque()  # the last chunks, each after its position

    def seek(self, position: int) -> None:
        while self._inflated < position and self._inflate(_SKIP_BYTES):
            check_cancelled()
        assert not self._recent or position >= self._recent[0][0]
        self._position = position

    def read(self, size: int) -> bytes:
        if self._position >= self._inflated:
            content = self._inflate(size)
        else:
            start, chunk = next(pair for pair in reversed(self._recent) if pair[0] <= self._position)
            content = chunk[self._position - start :][:size]
        self._position += len(content)
        return content

    def _inflate(self, size: int) -> bytes:
        chunk = self._stream.read(size)
        self._recent.append((self._inflated, chunk))
        self._inflated += len(chunk)
        while len(self._recent) > 1 and self._recent[1][0] < self._inflated - _LOOK_BACK:
            self._recent.popleft()
        return chunk
