"""A block as CoNLL-U, with `SenseId=` in the last column of the targets' lines."""

from collections.abc import Mapping

import numpy as np

from polyspark.corpus.block import FIRST_TOKEN, FORM, LEMMA, TAG, Block

_KEY = b"SenseId="


def annotated(block: Block, senses: Mapping[int, str]) -> bytes:
    """Of a block that was read from CoNLL-U: every other byte stays. `senses` are by token, in order."""
    source, parts, done = block.data[: block.size].tobytes(), [], 0
    for token, sense in senses.items():
        tag = block.tokens[token, TAG]
        start, end = source.rfind(b"\n", 0, tag) + 1, source.index(b"\n", tag)
        fields = source[start:end].split(b"\t")
        others = [
            item for item in fields[9].strip().split(b"|") if item not in (b"", b"_") and not item.startswith(_KEY)
        ]
        fields[9] = b"|".join([*others, _KEY + sense.encode()])
        parts += [source[done:start], b"\t".join(fields)]
        done = end
    # One blank line ends a sentence, however many the file had or the reader added at its end.
    content = b"".join([*parts, source[done:]]).strip(b"\n")
    return content and content + b"\n\n"


def converted(block: Block, senses: Mapping[int, str], pos: str) -> bytes:
    """Of any other format. Its own tags go in XPOS, and UPOS is filled in for the targets only."""
    tokens, sentences = np.arange(len(block.tokens)), np.arange(len(block.sentences) - 1)
    columns = (block.spans(field).strings(tokens) for field in (FORM, LEMMA, TAG))
    forms, lemmas, tags = ([" ".join(value.split()) or "_" for value in column.to_pylist()] for column in columns)
    glued = np.append(block.tokens[1:, FORM] == block.tokens[:-1, FORM + 1], False).tolist()
    firsts, lines, document = block.sentences[:, FIRST_TOKEN].tolist(), [], block.inherited_document
    texts, documents = block.texts(sentences).to_pylist(), block.documents(sentences).to_pylist()
    for first, stop, text, own in zip(firsts, firsts[1:], texts, documents, strict=False):
        if own != document:
            document = own
            lines.append(f"# newdoc id = {' '.join(own.split())}\n" if own else "# newdoc\n")
        lines.append(f"# text = {' '.join(text.split())}\n")
        for token in range(first, stop):
            misc = ["SpaceAfter=No"] * (glued[token] and token + 1 < stop)
            misc += [_KEY.decode() + senses[token]] if token in senses else []
            lines.append(
                f"{token - first + 1}\t{forms[token]}\t{lemmas[token]}\t{pos if token in senses else '_'}"
                f"\t{tags[token]}\t_\t_\t_\t_\t{'|'.join(misc) or '_'}\n"
            )
        lines.append("\n")
    return "".join(lines).encode()
