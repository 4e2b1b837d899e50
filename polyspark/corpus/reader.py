"""Streams one split as blocks of whole sentences, and says what was wrong with it."""

import codecs
import math
import unicodedata
from collections.abc import Iterator

import numpy as np

from polyspark.cancellation import check_cancelled
from polyspark.corpus.block import FIRST_TOKEN, INHERITED, Block
from polyspark.corpus.bytewise import Bytes, copy
from polyspark.corpus.formats import FORMATS
from polyspark.corpus.particles import ParticleJoiner
from polyspark.corpus.raw_text import parquet_records, passages, stream_records
from polyspark.corpus.splits import Split
from polyspark.corpus.streams import SENTENCE_LIMIT, OpenFile, Stream
from polyspark.errors import PolysparkError
from polyspark.skipped import Skipped

BLOCK_BYTES = 2 << 20
MALFORMED_SHARE = 0.05
_MALFORMED_FREE = 5  # so few never fail a file, however short it is
_SIGNATURE_BYTES = 1 << 20


class SplitReader:
    def __init__(self, split: Split, open_file: OpenFile, skipped: Skipped, block_bytes: int = BLOCK_BYTES) -> None:
        self._open_file = open_file
        self._split, self._file, self._skipped, self._block_bytes = split, split.file, skipped, block_bytes
        self._rules = FORMATS[split.file.corpus.format]
        self._sentences = self._malformed = self._unfinished = 0
        self._example = ""
        self._joiner = ParticleJoiner(split.file.word_classes.verb, skipped, split.file.name)
        # The document in force: empty if there is none, None if it began in an earlier split.
        self.document: str | None = None if split.start else ""

    def __iter__(self) -> Iterator[Block]:
        rest = b""
        for chunk in self._tagged() if self._file.tagger else self._chunks():
            check_cancelled()
            block, rest = self._scan(rest + chunk)
            if len(rest) > SENTENCE_LIMIT:
                raise self._no_sentence_end()
            self._check_malformed(at_end=False)
            yield block

        # A file may lack its last newlines, but not the end of a sentence or an element.
        malformed_before, unterminated = self._malformed, rest.strip()
        block, rest = self._scan(rest + b"\n\n")
        if rest.strip() or self._unfinished or self._malformed > malformed_before:
            place = f", after {_quote(unterminated[-60:])}" if unterminated else ""
            raise self._error(f"the file is cut off: it ends inside a sentence or element{place}")
        self._check_malformed(at_end=True)
        yield block

    def _scan(self, content: bytes) -> tuple[Block, bytes]:
        data, syntax = np.frombuffer(content, np.uint8), self._file.has_particle_verbs
        (text, tokens, sentences), scan = self._rules.scan(data, self._file.corpus, self._unfinished, syntax)
        sentences = sentences[: scan.sentences + 1]
        block = Block(
            data,
            self._rules.escaped,
            text,
            tokens[: sentences[-1, FIRST_TOKEN]],
            sentences,
            self.document,
            scan.consumed,
        )

        if scan.document[0] != INHERITED:
            name: Bytes = np.empty(scan.document[1] - scan.document[0], np.uint8)
            self.document = name[: copy(data, *scan.document, name, 0, self._rules.escaped)].tobytes().decode()
        if scan.malformed and not self._example:
            self._example = _quote(content[scan.first_malformed :][:80].partition(b"\n")[0])
        self._sentences += scan.sentences
        self._malformed += scan.malformed
        self._unfinished = scan.unfinished
        self._skipped.add("malformed sentences", scan.malformed, f"{self._file.name}: {self._example}")
        self._skipped.add("tokens outside any sentence", scan.outside, self._file.name)
        return self._joiner.join(block) if syntax else block, content[scan.consumed :]

    def _check_malformed(self, *, at_end: bool) -> None:
        total = self._sentences + self._malformed
        too_many = self._malformed > max(_MALFORMED_FREE, MALFORMED_SHARE * total)
        if too_many or (at_end and self._malformed and not self._sentences):
            corpus = self._file.corpus
            setting = f"columns: {corpus.columns}" if corpus.format == "vertical" else f"format: {corpus.format}"
            raise self._error(
                f"{self._malformed} of {total} sentences are malformed, the first at {self._example}; "
                f"does the file match {setting}?"
            )

    def _tagged(self) -> Iterator[bytes]:
        file, split, column = self._file, self._split, self._file.corpus.text_column
        assert file.tagger and file.layout
        if file.layout.kind == "parquet":
            records = parquet_records(file.location, column, split.start, split.end)
        else:
            records = stream_records(self._chunks(), file.layout, column, file.location)
        pieces, size = [], 0
        for piece in file.tagger.conllu(passages(records, lines=file.corpus.lines)):
            check_cancelled()
            pieces.append(piece)
            if (size := size + len(piece)) >= self._block_bytes:
                yield "".join(pieces).encode()
                pieces, size = [], 0
        yield "".join(pieces).encode()

    def _chunks(self) -> Iterator[bytes]:
        """The split as valid UTF-8 in NFC with plain newlines, cut where no character is torn."""
        if not self._file.size and self._file.compressed:
            raise self._error("the file is cut off: it has no bytes")
        encoding = self._file.corpus.encoding
        decoder = codecs.getincrementaldecoder(encoding)()
        held, at_start = b"", self._split.start == 0
        for position, raw in self._raw():
            try:
                content = held + (raw if encoding == "utf-8" else decoder.decode(raw, not raw).encode())
                cut = _safe_cut(content) if raw else len(content)
                chunk = _clean(content[:cut])
            except UnicodeError as error:
                place = position + getattr(error, "start", 0) - (len(held) if encoding == "utf-8" else 0)
                raise self._error(
                    f"byte {place} is not {encoding}; name the corpus's encoding, as in 'encoding: latin-1'"
                ) from error
            held = content[cut:]
            if len(held) > SENTENCE_LIMIT:
                raise self._no_sentence_end()
            if at_start:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
                self._check_format(chunk + held)
                at_start = False
            yield chunk

    def _raw(self) -> Iterator[tuple[int, bytes]]:
        """The split's bytes with their positions, and last of all no bytes. It never goes far back in the file."""
        start, end = self._split.start, self._split.end
        stream = self._open_file.stream(self._file, whole=start == 0 and end is None)
        position = self._boundary_after(stream, start) if start else 0

        def up_to(stop: float) -> Iterator[tuple[int, bytes]]:
            nonlocal position
            size = self._block_bytes if position else max(self._block_bytes, _SIGNATURE_BYTES)
            while position < stop and (raw := stream.read(int(min(size, stop - position)))):
                yield position, raw
                position, size = position + len(raw), self._block_bytes

        if start:
            stream.seek(position)
        yield from up_to(math.inf if end is None else end)
        if end is not None:
            boundary = self._boundary_after(stream, end)
            stream.seek(position)
            yield from up_to(boundary)
        yield position, b""

    def _boundary_after(self, stream: Stream, position: int) -> int:
        assert self._file.boundary is not None
        stream.seek(position)
        content = b""
        while more := stream.read(max(len(content), 1 << 16)):
            content += more
            if boundary := self._file.boundary.search(content):
                return position + boundary.end()
            if len(content) > SENTENCE_LIMIT:
                raise self._no_sentence_end()
        return position + len(content)

    def _check_format(self, head: bytes) -> None:
        if not head.strip():
            self._skipped.add("empty files", 1, self._file.name)
        elif self._file.tagger:
            if other := _format_of(head[:2000]):  # further on, raw text may quote anything
                raise self._error(f"not raw text; it looks like format: {other}")
        elif not self._rules.signature.search(head):
            other = _format_of(head)
            hint = f"it looks like format: {other}" if other else f"it starts {_quote(head.strip()[:60])}"
            raise self._error(f"not format: {self._file.corpus.format}, which needs {self._rules.expected}; {hint}")

    def _no_sentence_end(self) -> PolysparkError:
        return self._error(
            f"no sentence ends within {SENTENCE_LIMIT >> 20} MB; is this format: {self._file.corpus.format}?"
        )

    def _error(self, cause: str) -> PolysparkError:
        return PolysparkError(f"{self._file.location}: {cause}")


def _format_of(head: bytes) -> str | None:
    return next((name for name, rules in FORMATS.items() if rules.signature.search(head)), None)


def _quote(excerpt: bytes) -> str:
    return repr(excerpt.decode(errors="replace"))


def _safe_cut(content: bytes) -> int:
    """Before the last line break or `<`: neither a character, its accent nor a CRLF lies across that."""
    tail = max(content.rfind(b"\n") - 1, 0)
    cut = max(content.rfind(b"\n", tail), content.rfind(b"\r", tail), content.rfind(b"<", tail), 0)
    return cut - content.startswith(b"\r\n", cut - 1) if cut else 0


def _clean(content: bytes) -> bytes:
    if not content.isascii():
        content.decode()
        content = _compose(content)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _compose(content: bytes) -> bytes:
    """NFC. It is slow, so only the lines around a combining accent (U+0300 to U+037F) go through it."""
    parts, done = [], 0
    for accent in np.flatnonzero(np.frombuffer(content, np.uint8) >> 1 == 0xCC >> 1).tolist():
        if accent >= done:
            start = max(content.rfind(b"\n", done, accent), done)
            end = content.find(b"\n", accent + 4096) % (len(content) + 1)
            parts += [content[done:start], unicodedata.normalize("NFC", content[start:end].decode()).encode()]
            done = end
    return b"".join([*parts, content[done:]])
