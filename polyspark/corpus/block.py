"""The one record type of all readers: a few megabytes of whole sentences, held as arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.compiled import compiled, inlined
from polyspark.corpus.bytewise import Bytes, copy, read_number

Table = NDArray[np.int32]
Rows = NDArray[np.integer]

# A token's row holds three spans, each as start and end: its form in `text`, the others in `data`.
FORM, LEMMA, TAG = 0, 2, 4
# Where particles are to be joined it goes on, with two more spans and the distance to the token's head.
FINE_TAG, RELATION, HEAD = 6, 8, 10
NO_HEAD = 1 << 30  # the corpus does not say; the root has the distance 0
# Row i of the sentence table says where sentence i starts, so row i + 1 says where it ends.
FIRST_TOKEN, TEXT_START, DOCUMENT = 0, 1, 2
INHERITED = -1  # a document span that means: the document began before these bytes

SEPARATOR = "\t"
_SEPARATOR_BYTE = ord(SEPARATOR)


class Output(NamedTuple):
    """The arrays that a scanner fills."""

    text: Bytes
    tokens: Table
    sentences: Table

    @classmethod
    def allocate(cls, size: int, most_tokens: int, syntax: bool) -> "Output":
        sentences = np.empty((most_tokens + 2, 4), np.int32)
        sentences[0] = 0
        tokens = np.empty((most_tokens + 1, HEAD + 1 if syntax else FINE_TAG), np.int32)
        return cls(np.empty(size + 1, np.uint8), tokens, sentences)


class Scan(NamedTuple):
    """What a scanner reports."""

    sentences: int
    consumed: int  # the bytes from here on are an unfinished sentence, to be scanned again with more
    malformed: int
    first_malformed: int  # a position in the first malformed line
    outside: int  # tokens that are in no sentence
    document: tuple[int, int]  # the one in force at `consumed`
    unfinished: int  # nonzero if the file could not rightly end at `consumed`


@inlined
def set_span(table: Table, row: int, column: int, span: tuple[int, int]) -> None:
    table[row, column], table[row, column + 1] = span


@inlined
def set_head(tokens: Table, token: int, data: Bytes, field: int, own_number: int) -> None:
    head, end = read_number(data, field)
    tokens[token, HEAD] = NO_HEAD if end == field else head - own_number if head else 0


@inlined
def end_sentence(
    sentences: Table, count: int, tokens: int, size: int, document: tuple[int, int], keep: bool
) -> tuple[int, int, int]:
    """Keep or drop the open sentence. Returns the new numbers of sentences, tokens and text bytes."""
    if keep and tokens > sentences[count, FIRST_TOKEN]:
        set_span(sentences, count, DOCUMENT, document)
        count += 1
        sentences[count, FIRST_TOKEN], sentences[count, TEXT_START] = tokens, size
    return count, sentences[count, FIRST_TOKEN], sentences[count, TEXT_START]


@dataclass(frozen=True)
class Block:
    data: Bytes
    escaped: bool  # whether spans of `data` may hold XML entities
    text: Bytes
    tokens: Table
    sentences: Table
    inherited_document: str | None  # None if it began before the split did
    size: int  # how much of `data` the sentences come from
    particles: Rows | None = None  # for each token, its separated particle, or -1

    def sentence_of(self, tokens: Rows) -> Rows:
        return np.searchsorted(self.sentences[:, FIRST_TOKEN], tokens, side="right") - 1

    def texts(self) -> pa.StringArray:
        return _strings(np.ascontiguousarray(self.sentences[:, TEXT_START]), self.text)

    def forms(self, tokens: Rows) -> pa.StringArray:
        return _strings(*_join(self.text, self.tokens, FORM, tokens, tokens + 1, False))

    def values(self, field: int, tokens: Rows) -> pa.StringArray:
        """The LEMMA, TAG, FINE_TAG or RELATION of each of the tokens."""
        return _strings(*_join(self.data, self.tokens, field, tokens, tokens + 1, self.escaped))

    def joined(self, field: int, sentences: Rows) -> pa.StringArray:
        """For each of the sentences, all its LEMMAs or TAGs with SEPARATOR between them."""
        first = self.sentences[:, FIRST_TOKEN].astype(np.intp)
        return _strings(*_join(self.data, self.tokens, field, first[sentences], first[sentences + 1], self.escaped))

    def documents(self, sentences: Rows) -> pa.StringArray:
        """Empty for a sentence that is in no document."""
        named = _strings(*_join(self.data, self.sentences, DOCUMENT, sentences, sentences + 1, self.escaped))
        inherited = self.sentences[sentences, DOCUMENT] == INHERITED
        return pc.if_else(inherited, pa.scalar(self.inherited_document, pa.string()), named)


def _strings(offsets: Table, content: Bytes) -> pa.StringArray:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(content))


@compiled
def _join(data: Bytes, table: Table, column: int, firsts: Rows, stops: Rows, escaped: bool) -> tuple[Table, Bytes]:
    size = 0
    for i in range(len(firsts)):
        for row in range(firsts[i], stops[i]):
            size += table[row, column + 1] - table[row, column] + 1
    offsets, out = np.zeros(len(firsts) + 1, np.int32), np.empty(size, np.uint8)
    at = 0
    for i in range(len(firsts)):
        for row in range(firsts[i], stops[i]):
            if row > firsts[i]:
                out[at] = _SEPARATOR_BYTE
                at += 1
            at = copy(data, table[row, column], table[row, column + 1], out, at, escaped)
        offsets[i + 1] = at
    return offsets, out
