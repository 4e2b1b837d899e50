"""Rewrites CoNLL-U text in the other formats, among them those of DECOW14AX and the BNC, which are licensed."""

import csv
import gzip
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from isal import igzip
from openpyxl import Workbook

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


def write_tei(file: Path, target: Path, copies: int) -> None:
    def word(fields: list[str], prefix: str) -> str:
        space = "" if "SpaceAfter=No" in fields[9] else " "
        return f'<w lemma={quoteattr(fields[2])} pos="{fields[3]}">{escape(prefix + fields[1])}</w>{space}'

    with target.open("w", encoding="utf-8") as out:
        out.write('<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p>\n')
        for copy in range(copies):
            for first, *rest in sentences(file):
                out.write(f"<s>{word(first, str(copy))}{''.join(word(fields, '') for fields in rest)}</s>\n")
        out.write("</p></body></text></TEI>\n")


def write_bare_vertical(file: Path, target: Path, copies: int) -> None:
    """As TreeTagger writes it, with no markup."""
    text = "".join(
        "\0" + "".join(f"{escape(t[1])}\t{t[4]}\t{escape(t[2])}\n" for t in each) for each in sentences(file)
    )
    target.write_text("".join(text.replace("\0", f"{copy}\tCD\t{copy}\n") for copy in range(copies)), encoding="utf-8")


def write_conllu_plus(file: Path, target: Path, copies: int) -> None:
    lines = (
        "".join("\t".join([*t[:4], "*"]) + "\n" for t in each).replace("\t", "\t\0", 1) for each in sentences(file)
    )
    text = "\n".join(lines) + "\n"
    with target.open("w", encoding="utf-8") as out:
        out.write("# global.columns = ID FORM LEMMA UPOS NOTE\n")
        out.writelines(text.replace("\0", str(copy)) for copy in range(copies))


def write_concordance(file: Path, target: Path, copies: int) -> None:
    """Of the file's first 2,000 verbs, as CSV or XLSX."""
    lines = [
        (" ".join(t[1] for t in each[:n]), token[1], " ".join(t[1] for t in each[n + 1 :]), token[2])
        for each in sentences(file)
        for n, token in enumerate(each)
        if token[3] == "VERB"
    ][:2000]
    rows = [("Reference", "Left", "KWIC", "Right", "Lemma")]
    rows += [(f"d{copy}", f"{copy} {left}", *rest) for copy in range(copies) for left, *rest in lines]
    if target.suffix == ".csv":
        with target.open("w", encoding="utf-8", newline="") as out:
            csv.writer(out).writerows(rows)
        return
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(target)


def write_copies(files: list[Path], target: Path, copies: int) -> None:
    """Of vertical or CoNLL-U text. Each copy has its own first words, so that its sentences are no duplicates."""
    with igzip.open(target, "wb", compresslevel=2) as out:
        for copy in range(copies):
            for text in (igzip.decompress(file.read_bytes()) for file in files):
                for start in (b'bpc="a">\n', b"\n# text = ", b"\n1\t"):
                    text = text.replace(start, b"%b%d" % (start, copy))
                out.write(text)
