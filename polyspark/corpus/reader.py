"""Streams one split as blocks of whole sentences, and says what was wrong with it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from polyspark.compute.cancellation import check_cancelled
from polyspark.compute.simd_bytes import SLACK, with_slack
from polyspark.corpus.block import FIRST_TOKEN, INHERITED, Block, Output
from polyspark.corpus.decoding import clean_chunks, no_sentence_end
from polyspark.corpus.formats.bnc import DEEPEST
from polyspark.corpus.formats.table import FORMATS
from polyspark.corpus.formats.text import parquet_records, passages, stream_records
from polyspark.corpus.particles import ParticleJoiner
from polyspark.corpus.spans import Spans
from polyspark.corpus.splits import Split
from polyspark.corpus.streams import SENTENCE_LIMIT, OpenFile
from polyspark.errors import PolysparkError
from polyspark.languages.table import language_of
from polyspark.store.skipped import Skipped

BLOCK_BYTES = 2 << 20
MALFORMED_SHARE = 0.05
_MALFORMED_FREE = 5  # so few never fail a file, however short it is


class SplitReader:
    def __init__(self, split: Split, open_file: OpenFile, skipped: Skipped, block_bytes: int = BLOCK_BYTES) -> None:
        self._open_file = open_file
        self._split, self._file, self._skipped, self._block_bytes = split, split.file, skipped, block_bytes
        self._rules = FORMATS[split.file.corpus.format]
        self._sentences = self._malformed = self._unfinished = 0
        self._example = ""
        self._output = Output.allocate(0, self._file.has_particle_verbs)
        load_rules = language_of(split.file.language).load_particle_rules
        self._joiner = None
        if load_rules and split.file.has_particle_verbs:
            self._joiner = ParticleJoiner(load_rules(), split.file.word_classes.verb, skipped, split.file.name)
        # The document in force: empty if there is none, None if it began in an earlier split.
        self.document: str | None = None if split.start else ""

    def __iter__(self) -> Iterator[Block]:
        rest = b""
        for chunk in self._tagged() if self._file.tagger else self._chunks():
            check_cancelled()
            block, rest = self._scan(rest, chunk)
            if len(rest) > SENTENCE_LIMIT:
                raise no_sentence_end(self._split)
            self._check_malformed(at_end=False)
            yield block

        # A file may lack its last newlines, but not the end of a sentence or an element.
        malformed_before, unterminated = self._malformed, rest.strip()
        block, rest = self._scan(rest, b"\n\n")
        if rest.strip() or self._unfinished or self._malformed > malformed_before:
            place = f", after {_quote(unterminated[-60:])}" if unterminated else ""
            raise self._error(f"the file is cut off: it ends inside a sentence or element{place}")
        self._check_malformed(at_end=True)
        yield block

    def _scan(self, rest: bytes, chunk: bytes) -> tuple[Block, bytes]:
        data, syntax = with_slack(rest, chunk), self._file.has_particle_verbs
        if len(data) + SLACK > len(self._output.text):
            self._output = Output.allocate(len(data) * 9 // 8, syntax)
        text, tokens, sentences = self._output
        scan = self._rules.scan(data, self._file.corpus, self._unfinished, self._output)
        if self._file.corpus.format == "bnc" and scan.unfinished > DEEPEST:
            raise self._error(f"elements are nested deeper than the limit of {DEEPEST:,}; are their end tags missing?")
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
            name = Spans(data, np.array([scan.document], np.int32), 0, self._rules.escaped)
            self.document = name.strings(np.arange(1))[0].as_py()
        if scan.malformed and not self._example:
            self._example = _quote(data[scan.first_malformed :][:80].tobytes().partition(b"\n")[0])
        self._sentences += scan.sentences
        self._malformed += scan.malformed
        self._unfinished = scan.unfinished
        self._skipped.add("malformed sentences", scan.malformed, f"{self._file.name}: {self._example}")
        self._skipped.add("tokens outside any sentence", scan.outside, self._file.name)
        return self._joiner.join(block) if self._joiner else block, data[scan.consumed :].tobytes()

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
        chunks = clean_chunks(self._split, self._open_file, self._block_bytes)
        if self._split.start == 0:
            head = b"".join(islice(chunks, 2))  # a short file's last line comes by itself
            self._check_format(head)
            yield head
        yield from chunks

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

    def _error(self, cause: str) -> PolysparkError:
        return PolysparkError(f"{self._file.location}: {cause}")


def _format_of(head: bytes) -> str | None:
    return next((name for name, rules in FORMATS.items() if rules.signature.search(head)), None)


def _quote(excerpt: bytes) -> str:
    return repr(excerpt.decode(errors="replace"))
