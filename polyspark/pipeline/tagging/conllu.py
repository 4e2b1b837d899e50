"""Writes a block as CoNLL-U, with `SenseId=` in the last column of the targets' lines."""

import re
from collections.abc import Mapping
from itertools import pairwise
from urllib.parse import quote

import numpy as np

from polyspark.corpus.block import FIRST_TOKEN, FORM, LEMMA, TAG, Block

_KEYS = (b"SenseConfidence=", b"SenseNovel=", b"SenseLabel=", b"SenseDropped=", b"SenseId=")
_MISC = 9  # the last column


def attributes_of(sense_id: str | None, confidence: float | None, novel: bool | None, label: str | None = None) -> str:
    """Return what the last column says of a use's sense. The id comes last."""
    if sense_id is None:
        return "SenseDropped=Yes"
    attributes = [] if confidence is None else [f"SenseConfidence={confidence:.2f}"]
    if novel:
        attributes.append("SenseNovel=Yes")
    if label:  # percent-encoded as far as the format would take a character for its own
        attributes.append("SenseLabel=" + re.sub(r"[%|=\s]", lambda match: quote(match[0]), label))
    return "|".join([*attributes, f"SenseId={sense_id}"])


def annotated(block: Block, senses: Mapping[int, str]) -> bytes:
    """Return a block that was read from CoNLL-U, with every other byte as it was.

    `senses` holds the attributes by token, in order.
    """
    source = block.data[: block.size].tobytes()
    parts = []
    done = 0
    for token, sense in senses.items():
        within_line = block.tokens[token, TAG]
        start = source.rfind(b"\n", 0, within_line) + 1
        end = source.index(b"\n", within_line)
        parts += [source[done:start], _with_sense(source[start:end], sense)]
        done = end
    # One blank line ends a sentence, however many the file had or the reader added at its end.
    content = b"".join([*parts, source[done:]]).strip(b"\n")
    return content + b"\n\n" if content else b""


def _with_sense(line: bytes, sense: str) -> bytes:
    """Return a token's line with this sense in place of any that it had."""
    fields = line.split(b"\t")
    others = [
        item for item in fields[_MISC].strip().split(b"|") if item not in (b"", b"_") and not item.startswith(_KEYS)
    ]
    fields[_MISC] = b"|".join([*others, sense.encode()])
    return b"\t".join(fields)


def converted(block: Block, senses: Mapping[int, str], pos: str) -> bytes:
    """Return a block of any other format. Its own tags go in XPOS, and UPOS is filled in for the targets only."""
    forms, lemmas, tags = (_column(block, field) for field in (FORM, LEMMA, TAG))
    touches_next = (block.tokens[1:, FORM] == block.tokens[:-1, FORM + 1]).tolist()
    sentences = np.arange(len(block.sentences) - 1)
    texts = block.texts(sentences).to_pylist()
    documents = block.documents(sentences).to_pylist()
    bounds = pairwise(block.sentences[:, FIRST_TOKEN].tolist())

    lines = []
    open_document = block.inherited_document
    for (first, stop), text, document in zip(bounds, texts, documents, strict=True):
        if document != open_document:
            open_document = document
            lines.append(f"# newdoc id = {' '.join(document.split())}\n" if document else "# newdoc\n")
        lines.append(f"# text = {' '.join(text.split())}\n")
        for token in range(first, stop):
            upos, misc = "_", []
            if token + 1 < stop and touches_next[token]:
                misc.append("SpaceAfter=No")
            if token in senses:
                upos = pos
                misc.append(senses[token])
            lines.append(
                f"{token - first + 1}\t{forms[token]}\t{lemmas[token]}\t{upos}\t{tags[token]}"
                f"\t_\t_\t_\t_\t{'|'.join(misc) or '_'}\n"
            )
        lines.append("\n")
    return "".join(lines).encode()


def _column(block: Block, field: int) -> list[str]:
    """Return each token's FORM, LEMMA or TAG as CoNLL-U can hold it: never empty, and without tabs or newlines."""
    values = block.spans(field).strings(np.arange(len(block.tokens))).to_pylist()
    return [" ".join(value.split()) or "_" for value in values]
