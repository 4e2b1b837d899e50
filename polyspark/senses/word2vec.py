"""Reads the verbs' vectors from a word2vec file, text or binary, plain or with _VERB tags."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import IO

import numpy as np
from numpy.typing import NDArray

from polyspark.corpus.lemmas import normal_form
from polyspark.errors import PolysparkError
from polyspark.files import open_bytes

_LONGEST_LINE = 1 << 20


def read_vectors(location: str, lemmas: Collection[str], pos: str = "verb") -> dict[str, NDArray[np.float32]]:
    """`jump_VERB` is preferred to `jump`, and that to `Jump`; other parts of speech are ignored."""
    wanted = {lemma.replace(" ", "_"): lemma for lemma in lemmas}
    binary = ".bin" in PurePosixPath(location).suffixes
    found: dict[str, tuple[tuple[bool, bool], NDArray[np.float32]]] = {}
    with open_bytes(location) as stream:
        try:
            for word, values in _entries(stream, binary):
                plain = word.removesuffix(f"_{pos.upper()}")
                lemma = wanted.get(normal_form(plain))
                preference = (plain != word, plain.islower())
                if lemma is not None and (lemma not in found or preference > found[lemma][0]):
                    vector = np.frombuffer(values, "<f4") if binary else np.array(values.split(), np.float32)
                    found[lemma] = (preference, vector)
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


def _entries(stream: IO[bytes], binary: bool) -> Iterator[tuple[str, bytes]]:
    """Each word with its unparsed numbers. A text file may lack the header, as GloVe's do."""
    lines = filter(bytes.strip, iter(lambda: stream.readline(_LONGEST_LINE), b""))
    first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    header = [int(field) for field in first.split()] if first.replace(b" ", b"").strip().isdigit() else []
    if binary:
        if len(header) != 2:
            raise ValueError("its first line is not the number of words and of dimensions")
        yield from _binary_entries(stream, *header)
        return
    seen, values = 0, b""
    for line in lines if header else chain([first], lines):
        word, values = line.split(maxsplit=1)
        seen += 1
        yield word.decode(), values
    if header and (seen < header[0] or len(values.split()) < header[-1]):
        raise ValueError(f"it is cut off at word {seen:,} of {header[0]:,}")


def _binary_entries(stream: IO[bytes], words: int, width: int) -> Iterator[tuple[str, bytes]]:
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
