"""CoNLL-U Plus, whose first line names its columns."""

import re
from collections.abc import Iterable, Iterator

from polyspark.corpus.formats.base import UnreadableError
from polyspark.corpus.formats.cutting import whole_lines

STANDARD = (b"ID", b"FORM", b"LEMMA", b"UPOS", b"XPOS", b"FEATS", b"HEAD", b"DEPREL", b"DEPS", b"MISC")
_DECLARATION = re.compile(rb"(?mi)^ *# *global\.columns *=(.*)$")


def declared_columns(head: bytes) -> tuple[bytes, ...] | None:
    """Return the columns that a file names, or None if it starts with the standard ones."""
    declaration = _DECLARATION.search(head, 0, 4096)
    columns = tuple(declaration[1].upper().split()) if declaration else STANDARD
    if columns[: len(STANDARD)] == STANDARD:
        return None
    missing = [name.decode() for name in STANDARD[:3] if name not in columns]
    if b"UPOS" not in columns and b"XPOS" not in columns:
        missing.append("UPOS")
    if missing:
        raise UnreadableError(f"its global.columns lack {' and '.join(missing)}")
    return columns


def in_standard_order(chunks: Iterable[bytes], columns: tuple[bytes, ...]) -> Iterator[bytes]:
    """Yield a file with the ten standard columns first, and its own after them."""
    order = [*STANDARD, *(name for name in columns if name not in STANDARD)]
    blank = len(columns)  # the position of the `_` that is added to each line
    positions = [columns.index(name) if name in columns else blank for name in order]

    def reordered(line: bytes) -> bytes:
        fields = line.split(b"\t")
        if len(fields) < len(columns) or line.startswith(b"# "):  # the scanner finds out if it is malformed
            return b"# global.columns = " + b" ".join(order) if _DECLARATION.match(line) else line
        fields.insert(blank, b"_")
        return b"\t".join([fields[position] for position in positions])

    for lines in whole_lines(chunks):
        yield b"\n".join(map(reordered, lines.split(b"\n")))
