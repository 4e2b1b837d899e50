"""The interface of a corpus format. To add one in plain Python, see `plain.py`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from polyspark.compute.simd_bytes import Bytes
from polyspark.config.corpus import Corpus, TagSet
from polyspark.config.settings import PartOfSpeech
from polyspark.corpus.block import Output, Scan
from polyspark.languages.table import language_of
from polyspark.languages.tagsets import WordClasses, word_classes

SENTENCE_LIMIT = 16 << 20  # bytes of a file within which a line or a sentence must end


class UnreadableError(Exception):
    """A file does not hold what its format expects. The reader puts the file's location before the message."""


class Tool(NamedTuple):
    """A program or model that a format reads with, as the driver found it. A new version has the files read again."""

    location: str
    version: str


@dataclass(frozen=True)
class Source:
    """A split of a corpus file, as a format is given it to read."""

    corpus: Corpus
    location: str
    name: str  # within its corpus
    start: int
    end: int | None  # None: to the end of the file
    tool: Tool | None
    chunks: Iterator[bytes]  # the split itself: inflated, as UTF-8, with composed accents and plain newlines
    block_bytes: int  # about how much to yield at a time


class Format(ABC):
    """All that differs between corpus formats. It holds no state, and one object serves all files."""

    # Which files are of this format.
    suffixes: tuple[str, ...]  # of the files that are taken from a folder
    signature: re.Pattern[bytes] | None = None  # found near the start of any such file
    signature_in_words = ""
    settings: tuple[str, ...] = ()  # the corpus settings that it takes, besides name, path, format and encoding

    # How its files are shared out among workers.
    boundary: re.Pattern[bytes] | None = None  # a file can be split at the end of any match; None: nowhere
    longest_split: int | None = None  # bytes
    cost = 1  # of reading a byte, where that of a compiled scanner is 1
    runs_in_python = False  # if so, it needs processes where others have threads, and is slower than any inflating
    is_slow_to_start = False  # if so, a corpus is not tried out before its turn

    # What its tokens hold.
    tagset: TagSet | None = "upos"  # None: the corpus's own, or else those of the language
    renamed_tags: Mapping[PartOfSpeech, str] = MappingProxyType({})  # where its tags differ from the universal ones
    has_columns = False  # whether forms, lemmas and tags can be mixed up, and so should be checked
    escaped = False  # whether lemmas, tags and documents may hold XML entities
    scans_conllu = False  # whether the scanned bytes are CoNLL-U with universal tags, which `tag` then keeps

    def check_settings(self, corpus: Corpus) -> None:  # noqa: B027
        """Raise a PolysparkError if the values of this format's own settings cannot be right."""

    def find_tool(self, corpus: Corpus, language: str) -> Tool | None:
        """Return the program or model that the corpus is read with, or raise an error that says how to get it."""
        return None

    def word_classes(self, corpus: Corpus, language: str, pos: PartOfSpeech) -> WordClasses:
        """Return which of the corpus's tags mark verbs, nouns, adjectives and the targets."""
        named = self.tagset or corpus.tagset
        tagsets = (named,) if named else language_of(language).tagsets
        return word_classes(corpus, language, pos, tagsets, self.renamed_tags)

    def boundary_in(self, corpus: Corpus, name: str) -> re.Pattern[bytes] | None:
        """Return the `boundary` of one file."""
        return self.boundary

    def count_rows(self, location: str, name: str) -> tuple[int, int] | None:
        """Return the rows and the unpacked bytes of a file that is split by rows; None if it is split by bytes."""
        return None

    def check_start(self, corpus: Corpus, head: bytes, guess_format: Callable[[bytes], str | None]) -> None:
        """Raise an UnreadableError if the first bytes of a file are not of this format."""
        if self.signature is None or self.signature.search(head):
            return
        other = guess_format(head)
        hint = f"it looks like format: {other}" if other else f"it starts {quote(head.strip()[:60])}"
        raise UnreadableError(f"not format: {corpus.format}, which needs {self.signature_in_words}; {hint}")

    def read(self, source: Source) -> Iterator[bytes]:
        """Yield the bytes that `scan` is to be given, in order and cut anywhere between characters."""
        return source.chunks

    @abstractmethod
    def scan(self, data: Bytes, corpus: Corpus, unfinished: int, output: Output) -> Scan:
        """Write the whole sentences in `data` to `output`. `unfinished` is what the scan before reported."""

    def advice_on_malformed(self, corpus: Corpus) -> str:
        """Return what a user should check if many sentences are malformed."""
        return f"does the file match format: {corpus.format}?"

    def advice_on_lemmas(self, corpus: Corpus) -> str:
        """Return what a user should check if forms or lemmas do not look like words."""
        return "it must be lemmatised"

    def advice_on_tags(self, corpus: Corpus, pos: PartOfSpeech, target_tags: str) -> str:
        """Return what a user should check if no token has a tag of the targets' part of speech."""
        return f"its tag must match {target_tags}"


def quote(excerpt: bytes) -> str:
    """Return a piece of a file as an error message shows it."""
    return repr(excerpt.decode(errors="replace"))
