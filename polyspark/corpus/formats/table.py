"""What differs between corpus formats, in one table."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from polyspark.compute.simd_bytes import Bytes
from polyspark.config.corpus import Corpus, Format
from polyspark.corpus.block import Output, Scan
from polyspark.corpus.formats import bnc, conllu, vertical


@dataclass(frozen=True)
class FormatRules:
    scan: Callable[[Bytes, Corpus, int, Output], Scan]
    suffixes: tuple[str, ...]  # of the files that are taken from a folder
    signature: re.Pattern[bytes]  # found near the start of any such file
    expected: str  # the signature in words
    boundary: re.Pattern[bytes] | None  # a file can be split at the end of any match
    escaped: bool


FORMATS: dict[Format, FormatRules] = {
    "conllu": FormatRules(
        conllu.scan,
        (".conllu", ".conll"),
        re.compile(rb"(?m)^ *\d+(\t[^\t\n]*){9}"),
        "a line of ten tab-separated columns",
        re.compile(rb"\n[ \t\r]*\n|\r\r"),
        escaped=False,
    ),
    "vertical": FormatRules(
        vertical.scan,
        (".xml", ".vrt", ".vert", ".tsv", ".txt"),
        re.compile(rb"(?m)^ *<s( [^<\n]*)?>\s*$"),
        "<s> on a line of its own",
        re.compile(rb"[\r\n] *</s>[ \t]*[\r\n]"),
        escaped=True,
    ),
    "bnc": FormatRules(
        bnc.scan,
        (".xml",),
        re.compile(rb"<bncDoc\b|<w\s"),
        "a <bncDoc> or <w> element",
        None,  # a </s> may stand in a comment; and the BNC's files are small
        escaped=True,
    ),
}
# Raw text is read as the CoNLL-U that the tagger makes of it.
FORMATS["text"] = replace(FORMATS["conllu"], suffixes=(".txt", ".text", ".jsonl", ".ndjson", ".parquet"), boundary=None)
