"""Rewrites CoNLL-U text in the layouts of DECOW14AX and the BNC, which are licensed."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from isal import igzip

Sentence = list[list[str]]


def sentences(file: Path) -> Iterator[Sentence]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        tokens: Sentence = []
        for line in lines:
            fields = line.rstrip("\n").split("\t")
            if fields[0].isdigit():
                tokens.append(fields)
            elif tokens and not line.strip():
                yield tokens
                tokens = []


def write_vertical(files: list[Path], target: Path) -> None:
    with gzip.open(target, "wt", 6, encoding="utf-8") as out:
        for file in files:
            for number, tokens in enumerate(sentences(file)):
                out.write(f'<s url="http://corpus.example/{file.stem}" id="{number}" bdc="a" date="2014" bpc="a">\n')
                out.writelines(f"{escape(t[1])}\t{t[4]}\t{escape(t[2])}\tO\t{t[5]}\n" for t in tokens)
                out.write("</s>\n")


def write_bnc(files: list[Path], folder: Path, copies: int) -> None:
    """Each copy has its own first words, so that its sentences are no duplicates."""
    folder.mkdir()
    for count, file in enumerate(files):
        rests = ["".join(map(_bnc_token, tokens)).replace(">", ">\0", 1) for tokens in sentences(file)]
        body = "".join(f'<s n="{number}">{rest}</s>\n' for number, rest in enumerate(rests))
        for copy in range(copies):
            text = f'<bncDoc xml:id="D{count}"><teiHeader></teiHeader><wtext>\n{body}</wtext></bncDoc>\n'
            (folder / f"{count}-{copy}.xml").write_text(text.replace("\0", str(copy)), encoding="utf-8")


def _bnc_token(fields: list[str]) -> str:
    text = escape(fields[1]) + ("" if "SpaceAfter=No" in fields[9] else " ")
    if fields[3] == "PUNCT":
        return f'<c c5="PUN">{text}</c>'
    word_class = "VERB" if fields[3] == "AUX" else fields[3]
    return f'<w c5={quoteattr(fields[4])} hw={quoteattr(fields[2].lower())} pos="{word_class}">{text}</w>'


def write_copies(files: list[Path], target: Path, copies: int) -> None:
    """Of vertical or CoNLL-U text. Each copy has its own first words, so that its sentences are no duplicates."""
    with igzip.open(target, "wb", compresslevel=2) as out:
        for copy in range(copies):
            for text in (igzip.decompress(file.read_bytes()) for file in files):
                for start in (b'bpc="a">\n', b"\n# text = ", b"\n1\t"):
                    text = text.replace(start, b"%b%d" % (start, copy))
                out.write(text)
