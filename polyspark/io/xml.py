"""Streams XML through expat, within the limits on nesting and size. No DTD is read, and nothing is fetched."""

from xml.parsers import expat

DEEPEST = 1000  # elements within one another
TOO_DEEP = f"elements are nested deeper than the limit of {DEEPEST:,}; are their end tags missing?"
_LONGEST_MARKUP = 16 << 20  # bytes of one tag or comment


class XmlError(Exception):
    """A document is no well-formed XML, or is past a limit."""


class XmlStream:
    """A parser that is fed a document in pieces. A subclass overrides the methods for the events that it wants."""

    def __init__(self, encoding: str | None = None) -> None:
        self._parser = expat.ParserCreate(encoding)
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self.text
        self._parser.DefaultHandler = self._other  # which also keeps a DTD's entities from being expanded
        self.depth = 0
        self.bytes_fed = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        """Take note of a start tag. The name lacks its prefix."""

    def end(self, name: str) -> None:
        """Take note of an end tag."""

    def text(self, content: str) -> None:
        """Take note of some text."""

    def feed(self, piece: bytes, *, is_last: bool = False) -> None:
        """Parse the next piece of the document."""
        self.bytes_fed += len(piece)
        try:
            self._parser.Parse(piece, is_last)
        except expat.ExpatError as error:
            state = "the file is cut off" if is_last else "not well-formed XML"
            raise XmlError(f"{state}: {error}") from error
        if self.bytes_fed - self._parser.CurrentByteIndex > _LONGEST_MARKUP:
            raise XmlError(f"a tag or comment is longer than the limit of {_LONGEST_MARKUP >> 20} MB")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > DEEPEST:
            raise XmlError(TOO_DEEP)
        self.start(name.rpartition(":")[2], attributes)

    def _end(self, name: str) -> None:
        self.end(name.rpartition(":")[2])
        self.depth -= 1

    def _other(self, markup: str) -> None:
        if markup.startswith("&"):
            self.text(markup)
