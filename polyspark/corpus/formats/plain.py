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

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from typing_extensions import override

from polyspark.config.corpus import Corpus
from polyspark.corpus.formats.base import Source, UnreadableError
from polyspark.corpus.formats.converted import ConvertedFormat
from polyspark.corpus.formats.cutting import whole_lines
from polyspark.corpus.formats.sentences import Sentence, Token, as_conllu

__all__ = ["PlainFormat", "Sentence", "Token"]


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
        try:
            yield from as_conllu(self.sentences(iter(lines), source.corpus))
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
        for chunk in filter(None, whole_lines(self._chunks)):
            for line in chunk.decode().removesuffix("\n").split("\n"):
                self.last = line
                yield line
