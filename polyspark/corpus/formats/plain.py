"""The base of formats that are read by plain Python, a sentence at a time.

Such a format is one file, and one line in the table:

    class Slashes(PlainFormat):
        suffixes = (".slashes",)

        def sentences(self, lines, corpus):
            for line in lines:
                yield Sentence([Token(*word.split("/")) for word in line.split()])

    SLASHES = Slashes()

Its tags are taken for universal ones, and each file is read whole by one worker. `Format` says how to change that.
"""

import unicodedata
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from typing_extensions import override

from polyspark.config.corpus import Corpus
from polyspark.corpus.formats.base import SENTENCE_LIMIT, Source, UnreadableError
from polyspark.corpus.formats.converted import ConvertedFormat


class Token(NamedTuple):
    """A word or a punctuation mark. Heads and relations serve only to join separated particles to their verbs."""

    form: str
    lemma: str  # empty if it is not known
    tag: str
    space_after: bool = True
    head: int | None = None  # the head's position in the sentence, from 1; 0 for the root
    relation: str = ""


class Sentence(NamedTuple):
    """The tokens of a sentence, and the document that it is in."""

    tokens: Sequence[Token]
    document: str | None = None  # None: the same as the sentence before


class PlainFormat(ConvertedFormat):
    """A format whose reader turns lines of text into sentences."""

    longest_split = 4 << 20
    cost = 20

    @abstractmethod
    def sentences(self, lines: Iterator[str], corpus: Corpus) -> Iterator[Sentence]:
        """Yield the sentences of a file or, if the format has a `boundary`, of a part that starts at one.

        The lines are inflated and decoded, and lack their newline. Raise a ValueError for input that cannot be read.
        """

    @override
    def conllu(self, source: Source) -> Iterator[str]:
        lines = _Lines(source.chunks)
        document = None
        try:
            for sentence in self.sentences(iter(lines), source.corpus):
                if sentence.document not in (None, document):
                    document = sentence.document
                    yield f"# newdoc id = {_single_spaced(str(document))}\n"
                rows = "".join(_row(number, token) for number, token in enumerate(sentence.tokens, 1))
                yield unicodedata.normalize("NFC", rows) + "\n"  # a reader may have resolved escapes
        except ValueError as error:
            raise UnreadableError(
                f"{error}, at {lines.last[:80]!r}; {self.advice_on_malformed(source.corpus)}"
            ) from error


class _Lines:
    """The lines of a split. It remembers the last that it gave, for an error to quote."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks
        self.last = ""

    def __iter__(self) -> Iterator[str]:
        rest = ""
        for chunk in self._chunks:
            *lines, rest = (rest + chunk.decode()).split("\n")
            for line in lines:
                self.last = line
                yield line
            if len(rest) > SENTENCE_LIMIT:
                raise UnreadableError(f"a line is longer than the limit of {SENTENCE_LIMIT >> 20} MB")
        if rest:
            self.last = rest
            yield rest


def _row(number: int, token: Token) -> str:
    """Return a token's line of CoNLL-U. Its one tag stands in both columns, as the rules for particles read XPOS."""
    form, lemma, tag, relation = map(_single_spaced, (token.form, token.lemma, token.tag, token.relation))
    head = "_" if token.head is None else token.head
    misc = "_" if token.space_after else "SpaceAfter=No"
    return f"{number}\t{form}\t{lemma}\t{tag}\t{tag}\t_\t{head}\t{relation}\t_\t{misc}\n"


def _single_spaced(value: str) -> str:
    return " ".join(value.split())
