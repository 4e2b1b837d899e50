"""Reads the start of a file, which says in which of its format's layouts it is."""

import codecs

from polyspark.io.files import open_bytes

HEAD_BYTES = 1 << 20


def read_head(location: str, encoding: str) -> bytes:
    """Return a file's first bytes as UTF-8 with plain newlines. Wrong bytes are left for the reader to report."""
    with open_bytes(location) as stream:
        raw = stream.read(HEAD_BYTES)
    text = codecs.decode(raw, encoding, errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n").encode()
