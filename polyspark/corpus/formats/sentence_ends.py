"""Finds the sentences of a vertical file that has no element for them, as TreeTagger's output and COHA have not."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from polyspark.corpus.formats.base import SENTENCE_LIMIT
from polyspark.corpus.formats.cutting import whole_records

END_MARKS = (".", "!", "?", "…", "。", "！", "？", "।", "؟")
CLOSING_MARKS = (")", "]", "”", "’", "''", "」")
_BLANK_LINE = rb"\n[ \t\r]*\n"
_STRUCTURE = re.compile(rb"(?i)\n *</?(?:doc|text|div|p|paragraph|head|title|u|turn)(?: [^\n]*)?>[^\n]*")
_COHA_DOCUMENT = re.compile(rb"\n(?:[^\t\n]*\t){0,2}(?:@@|##)(\d+)\t[^\n]*")


class SentenceEnds(NamedTuple):
    """The places at which one file's sentences end."""

    boundary: re.Pattern[bytes]

    @classmethod
    def of(cls, head: bytes, word_column: int) -> "SentenceEnds":
        """Return the blank lines, if the file has about as many as full stops; or else the full stops too."""
        full_stop = _full_stop(word_column)
        blank_lines = len(re.findall(_BLANK_LINE, head.strip()))
        if 2 * blank_lines > head.count(b"\n") - blank_lines:  # the file is double-spaced
            return cls(re.compile(full_stop))
        if blank_lines and 2 * blank_lines >= len(re.findall(full_stop, head)):
            return cls(re.compile(_BLANK_LINE))
        return cls(re.compile(full_stop + b"|" + _BLANK_LINE))

    def marked(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield a file with <s> around each sentence. Some of them are empty, which the scanner passes over."""
        too_long = f"no sentence ends within the limit of {SENTENCE_LIMIT >> 20} MB; put <s> around each"
        for sentences in whole_records(chunks, self.boundary, too_long):
            content = self.boundary.sub(rb"\g<0></s>\n<s>\n", b"\n" + sentences)
            content = _COHA_DOCUMENT.sub(rb'\n<text id="\1">', content)
            yield b"<s>" + _STRUCTURE.sub(rb"\n</s>\g<0>\n<s>", content) + b"\n</s>\n"


def _full_stop(word_column: int) -> bytes:
    """Return a pattern for the line of a mark that ends a sentence, with those of any marks that follow it."""
    ends, closers = (b"|".join(re.escape(mark.encode()) for mark in marks) for marks in (END_MARKS, CLOSING_MARKS))
    before = rb"(?:[^\t\n]*\t){%d} *" % word_column
    rest = rb" *(?:\t[^\n]*|\r)?\n"
    first = before + b"(?:" + ends + b")+" + rest
    further = rb"(?:<g/>\s*\n)?" + before + b"(?:" + ends + b"|" + closers + b")+" + rest
    # Only a whole next line shows that no further mark follows.
    return rb"\n" + first + b"(?:" + further + rb")*+(?=(?:<g/>\s*\n)?+[^\n]*\n)"
