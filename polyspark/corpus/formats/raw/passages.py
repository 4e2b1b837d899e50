"""Cuts raw text into passages for the tagger."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from polyspark.corpus.formats.raw.prose import without_line_end_hyphens, without_typesetting

_LONGEST_PASSAGE = 10_000  # characters; the tagger's memory grows with a batch's text
LINE_END = r"\r\n|\n|\r(?=[^\n])"
# Wrapped prose goes on across a line break, unless a blank line follows or the line ends as a sentence does.
PASSAGE_END = r"""(?:[.!?]["')]{0,3}|\n)[ \t]{0,80}\r?\n"""

Passage = tuple[str, str]  # its text and its document


def passages(records: Iterable[Passage], *, lines: bool, language: str = "und") -> Iterator[Passage]:
    """Yield the records' texts, cut where a sentence must end, with single spaces for all white space."""
    ends = re.compile(f"({LINE_END if lines else PASSAGE_END})")
    for text, document in records:
        pieces = ends.split(unicodedata.normalize("NFC", text))  # each passage is followed by its end
        for start in range(0, len(pieces), 2):
            wrapped = without_line_end_hyphens("".join(pieces[start : start + 2]), language)
            for part in _shortened(" ".join(without_typesetting(wrapped).split())):
                yield part, " ".join(document.split())


def _shortened(passage: str) -> Iterator[str]:
    """Yield a passage in parts that are short enough for the tagger."""
    start = 0
    while len(passage) - start > _LONGEST_PASSAGE:
        cut = _best_cut(passage, start, start + _LONGEST_PASSAGE)
        yield passage[start:cut].rstrip()
        start = cut
    if passage[start:]:
        yield passage[start:]


def _best_cut(passage: str, start: int, stop: int) -> int:
    """Return the last likely end of a sentence before `stop`, or else of a word, or else `stop` itself."""
    for mark in (". ", " "):
        at = passage.rfind(mark, start, stop)
        if at > start:
            return at + len(mark)
    return stop
