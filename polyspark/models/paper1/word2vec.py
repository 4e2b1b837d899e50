"""Reads the verbs' vectors from a word2vec file, text or binary, plain or with _VERB tags."""

import io
import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import IO

import numpy as np
from numpy.typing import NDArray

from polyspark.errors import PolysparkError
from polyspark.io.files import open_bytes
from polyspark.languages.lemmas import normal_form

_LONGEST_LINE = 1 << 20
_WORD = re.compile(r"[ \t]*([^ \t]+)[ \t]+(?=\S)")  # a word may hold other kinds of space


def read_vectors(location: str, lemmas: Collection[str], pos: str = "verb") -> dict[str, NDArray[np.float32]]:
    """`jump_VERB` is preferred to `jump`, and that to `Jump`; other parts of speech are ignored."""
    wanted = {lemma.replace(" ", "_"): lemma for lemma in lemmas}
    binary = ".bin" in PurePosixPath(location.lower()).suffixes
    found: dict[str, tuple[tuple[bool, bool], NDArray[np.float32]]] = {}
    with open_bytes(location) as stream:
        try:
            for word, values in _binary_entries(stream) if binary else _text_entries(stream):
                plain = word.removesuffix(f"_{pos.upper()}")
                lemma = wanted.get(normal_form(plain))
                preference = (plain != word, plain.islower())
                if lemma is not None and (lemma not in found or preference > found[lemma][0]):
                    found[lemma] = (preference, _to_vector(values))
        except ValueError as error:
            kind = "binary" if binary else "text (a binary one must be named *.bin)"
            raise PolysparkError(f"{location}: not a word2vec file in {kind} format: {error}") from error
    if not found:
        raise PolysparkError(f"{location}: the word2vec file has a vector for none of the targets")
    vectors = {lemma: vector for lemma, (_, vector) in found.items()}
    width = max(map(len, vectors.values()))
    for lemma, vector in vectors.items():
        if len(vector) != width or not np.isfinite(vector).all():
            raise PolysparkError(f"{location}: the vector of {lemma!r} is not {width} finite numbers")
    return vectors


def _to_vector(values: str | bytes) -> NDArray[np.float32]:
    if isinstance(values, bytes):
        return np.frombuffer(values, "<f4")
    return np.array(values.replace(",", ".").split(), np.float32)


def _sizes(header: str) -> list[int]:
    """The numbers of words and of dimensions; none if the line is no header."""
    return list(map(int, header.split())) if re.fullmatch(r"\s*\d+\s+\d+\s*", header) else []


def _lines(stream: IO[bytes]) -> Iterator[str]:
    text, number = io.TextIOWrapper(stream, "utf-8-sig"), 0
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


def _text_entries(stream: IO[bytes]) -> Iterator[tuple[str, str | bytes]]:
    """Each word with its unparsed numbers. The header may be missing, as in GloVe's files."""
    lines = _lines(stream)
    first = next(lines, "0 0")
    sizes, seen, values = _sizes(first), 0, ""
    for line in lines if sizes else chain([first], lines):
        if not (word := _WORD.match(line)):
            raise ValueError(f"{line[:60]!r} is not a word and its numbers, with spaces between them")
        seen, values = seen + 1, line[word.end() :]
        yield word[1], values
    if sizes and (seen < sizes[0] or len(values.split()) < sizes[1]):
        raise ValueError(f"it is cut off at word {seen:,} of {sizes[0]:,}")


def _binary_entries(stream: IO[bytes]) -> Iterator[tuple[str, str | bytes]]:
    if not (sizes := _sizes(stream.readline(100).decode("latin-1"))):
        raise ValueError("its first line is not the number of words and of dimensions")
    words, width = sizes
    buffer, at = b"", 0
    for seen in range(words):
        if len(buffer) - at < 4 * width + 4096:
            buffer, at = buffer[at:] + stream.read(_LONGEST_LINE), 0
        space = buffer.find(b" ", at)
        end = space + 1 + 4 * width
        if space < 0 or end > len(buffer):
            raise ValueError(f"it is cut off at word {seen + 1:,} of {words:,}")
        # word2vec itself cuts long words in mid-character.
        yield buffer[at:space].strip().decode(errors="replace"), buffer[space + 1 : end]
        at = end
