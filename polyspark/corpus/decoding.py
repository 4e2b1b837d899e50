"""A split's bytes as clean text: UTF-8, with composed accents and plain newlines."""

import codecs
import math
import unicodedata
from collections.abc import Iterator

import pyarrow as pa

from polyspark.corpus.formats.base import SENTENCE_LIMIT
from polyspark.corpus.splits import Split
from polyspark.corpus.streams import OpenFile, Stream
from polyspark.errors import PolysparkError

FIRST_BYTES = 1 << 20  # a file's first chunk is long enough to tell its format by


def clean_chunks(split: Split, open_file: OpenFile, size: int) -> Iterator[bytes]:
    """Cut where no character is torn."""
    file, encoding = split.file, split.file.corpus.encoding
    if not file.size and file.compressed:
        raise PolysparkError(f"{file.location}: the file is cut off: it has no bytes")
    decoder, held, at_start = codecs.getincrementaldecoder(encoding)(), b"", True
    for position, raw in _raw(split, open_file, size):
        try:
            text = raw if encoding == "utf-8" else decoder.decode(raw, not raw).encode()
            cut = _safe_cut(text) if raw else len(text)
            if raw and not cut:
                chunk, held = b"", held + text
            else:
                chunk, held = _clean(b"".join([held, memoryview(text)[:cut]])), text[cut:]
        except UnicodeError as error:
            place = position + getattr(error, "start", 0) - (len(held) if encoding == "utf-8" else 0)
            raise PolysparkError(
                f"{file.location}: byte {place} is not {encoding}; name the corpus's encoding, as in "
                "'encoding: cp1252' or 'encoding: utf-16', or end a compressed file's name in .gz, .bz2, .xz or .zst"
            ) from error
        if len(held) > SENTENCE_LIMIT:
            raise PolysparkError(f"{file.location}: a line is longer than the limit of {SENTENCE_LIMIT >> 20} MB")
        if chunk or not raw:
            yield chunk.removeprefix(codecs.BOM_UTF8) if at_start else chunk
            at_start = False


def _raw(split: Split, open_file: OpenFile, size: int) -> Iterator[tuple[int, bytes]]:
    """The split's bytes with their positions, and last of all no bytes. It never goes far back in the file."""
    start, end = split.start, split.end
    stream = open_file.stream(split.file, whole=start == 0 and end is None)
    position = _boundary_after(split, stream, start) if start else 0

    def up_to(stop: float) -> Iterator[tuple[int, bytes]]:
        nonlocal position
        while position < stop and (
            raw := stream.read(int(min(size if position else max(size, FIRST_BYTES), stop - position)))
        ):
            yield position, raw
            position += len(raw)

    if start:
        stream.seek(position)
    yield from up_to(math.inf if end is None else end)
    if end is not None:
        boundary = _boundary_after(split, stream, end)
        stream.seek(position)
        yield from up_to(boundary)
    yield position, b""


def _boundary_after(split: Split, stream: Stream, position: int) -> int:
    assert split.file.boundary is not None
    stream.seek(position)
    content = b""
    while more := stream.read(max(len(content), 1 << 16)):
        content += more
        if boundary := split.file.boundary.search(content):
            return position + boundary.end()
        if len(content) > SENTENCE_LIMIT:
            raise no_sentence_end(split)
    return position + len(content)


def no_sentence_end(split: Split) -> PolysparkError:
    return PolysparkError(
        f"{split.file.location}: no sentence ends within the limit of {SENTENCE_LIMIT >> 20} MB; "
        f"is this format: {split.file.corpus.format}?"
    )


def _safe_cut(content: bytes) -> int:
    """Before the last line break or `<`: neither a character, its accent nor a CRLF lies across that. 0 if none."""
    tail = max(content.rfind(b"\n") - 1, 0)
    cut = max(content.rfind(b"\n", tail), content.rfind(b"\r", tail), content.rfind(b"<", tail), 0)
    return cut - content.startswith(b"\r\n", cut - 1) if cut else 0


def _clean(content: bytes) -> bytes:
    """Each test is for a single byte, which is many times quicker to rule out than a sequence."""
    try:
        offsets = pa.array([0, len(content)], pa.int32()).buffers()[1]
        pa.StringArray.from_buffers(1, offsets, pa.py_buffer(content)).validate(full=True)  # without making a str
    except pa.ArrowInvalid:
        content.decode()  # says where
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\xef" in content:  # files that were joined keep their marks
        content = content.replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return _compose(_compose(content, b"\xcc"), b"\xcd")


def _compose(content: bytes, lead: bytes) -> bytes:
    """NFC. It is slow, so only the lines around an accent go through it; U+0300 to U+037F have two lead bytes."""
    parts, done = [], 0
    while (accent := content.find(lead, done)) >= 0:
        start = max(content.rfind(b"\n", done, accent), done)
        end = content.find(b"\n", accent + 4096) % (len(content) + 1)
        parts += [content[done:start], unicodedata.normalize("NFC", content[start:end].decode()).encode()]
        done = end
    return b"".join([*parts, content[done:]])
