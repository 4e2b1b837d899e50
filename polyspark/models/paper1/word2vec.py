"""Reads the verbs' vectors from a word2vec file, text or binary, plain or with _VERB tags."""

import io
import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.errors import PolysparkError
from polyspark.io.files import open_bytes
from polyspark.languages.lemmas import normal_form

_LONGEST_LINE = 1 << 20
_WORD = re.compile(r"[ \t]*([^ \t]+)[ \t]+(?=\S)")  # a word may hold other kinds of space
_LONGEST_WORD = 4096  # bytes that are always read ahead for a word of a binary file

_Entries = Iterator[tuple[str, str | bytes]]  # each word with its numbers, which are parsed only if it is wanted


class _Header(NamedTuple):
    """The first line of a word2vec file."""

    words: int
    dimensions: int


def read_vectors(location: str, lemmas: Collection[str], pos: str = "verb") -> dict[str, NDArray[np.float32]]:
    """Return the vectors that a word2vec file has for these lemmas.

    `jump_VERB` is preferred to `jump`, and that to `Jump`. Other parts of speech are ignored.
    """
    is_binary = ".bin" in PurePosixPath(location.lower()).suffixes
    with open_bytes(location) as stream:
        try:
            entries = _binary_entries(stream) if is_binary else _text_entries(stream)
            vectors = _preferred_vectors(entries, lemmas, pos)
        except ValueError as error:
            kind = "binary" if is_binary else "text (a binary one must be named *.bin)"
            raise PolysparkError(f"{location}: not a word2vec file in {kind} format: {error}") from error
    if not vectors:
        raise PolysparkError(f"{location}: the word2vec file has a vector for none of the targets")
    width = max(map(len, vectors.values()))
    for lemma, vector in vectors.items():
        if len(vector) != width or not np.isfinite(vector).all():
            raise PolysparkError(f"{location}: the vector of {lemma!r} is not {width} finite numbers")
    return vectors


def _preferred_vectors(entries: _Entries, lemmas: Collection[str], pos: str) -> dict[str, NDArray[np.float32]]:
    """Return for each lemma the vector of the entry that suits it best; of equally good ones, the first."""
    wanted = {lemma.replace(" ", "_"): lemma for lemma in lemmas}
    vectors = {}
    preferences: dict[str, tuple[bool, bool]] = {}
    for word, values in entries:
        untagged = word.removesuffix(f"_{pos.upper()}")
        lemma = wanted.get(normal_form(untagged))
        if lemma is None:
            continue
        is_tagged = untagged != word
        preference = (is_tagged, untagged.islower())
        if lemma not in preferences or preference > preferences[lemma]:
            preferences[lemma] = preference
            vectors[lemma] = _to_vector(values)
    return vectors


def _to_vector(values: str | bytes) -> NDArray[np.float32]:
    if isinstance(values, bytes):
        return np.frombuffer(values, "<f4")
    return np.array(values.replace(",", ".").split(), np.float32)


def _parse_header(line: str) -> _Header | None:
    """Return the numbers of words and of dimensions, or None if the line is no header."""
    match = re.fullmatch(r"\s*(\d+)\s+(\d+)\s*", line)
    return _Header(int(match[1]), int(match[2])) if match else None


def _lines(stream: IO[bytes]) -> Iterator[str]:
    """Yield the lines that are not blank."""
    text = io.TextIOWrapper(stream, "utf-8-sig")
    number = 0
    try:
        while line := text.readline(_LONGEST_LINE):
            number += 1
            if len(line) == _LONGEST_LINE:
                raise ValueError(f"line {number:,} is longer than the limit of {_LONGEST_LINE >> 20} MB")
            if not line.isspace():
                yield line
    except UnicodeDecodeError as error:
        number += error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {number:,} is not UTF-8; save it as UTF-8") from error


def _text_entries(stream: IO[bytes]) -> _Entries:
    """Yield the entries of a text file. Its header may be missing, as in GloVe's files."""
    lines = _lines(stream)
    first = next(lines, "0 0")
    header = _parse_header(first)
    if header is None:
        lines = chain([first], lines)
    seen = 0
    values = ""
    for line in lines:
        word = _WORD.match(line)
        if word is None:
            raise ValueError(f"{line[:60]!r} is not a word and its numbers, with spaces between them")
        seen += 1
        values = line[word.end() :]
        yield word[1], values
    if header and (seen < header.words or len(values.split()) < header.dimensions):
        raise ValueError(f"it is cut off at word {seen:,} of {header.words:,}")


def _binary_entries(stream: IO[bytes]) -> _Entries:
    """Yield the entries of a binary file, in which each word is followed by a space and its float32 numbers."""
    header = _parse_header(stream.readline(100).decode("latin-1"))
    if header is None:
        raise ValueError("its first line is not the number of words and of dimensions")
    vector_bytes = 4 * header.dimensions
    buffer, at = b"", 0
    for seen in range(header.words):
        if len(buffer) - at < vector_bytes + _LONGEST_WORD:
            buffer, at = buffer[at:] + stream.read(_LONGEST_LINE), 0
        space = buffer.find(b" ", at)
        end = space + 1 + vector_bytes
        if space < 0 or end > len(buffer):
            raise ValueError(f"it is cut off at word {seen + 1:,} of {header.words:,}")
        # word2vec itself cuts long words in mid-character.
        yield buffer[at:space].strip().decode(errors="replace"), buffer[space + 1 : end]
        at = end
