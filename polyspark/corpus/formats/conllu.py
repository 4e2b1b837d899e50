"""CoNLL-U: ten columns a token, and a blank line after each sentence."""

import re

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from polyspark.compute.compiling import compiled_in_place, inlined
from polyspark.compute.simd_bytes import Bytes
from polyspark.config.corpus import Corpus
from polyspark.config.settings import PartOfSpeech
from polyspark.corpus.block import (
    FINE_TAG,
    FORM,
    HEAD,
    INHERITED,
    LEMMA,
    RELATION,
    TAG,
    Output,
    Scan,
    end_sentence,
    set_head,
    set_span,
)
from polyspark.corpus.bytewise import (
    EQUALS,
    HASH,
    SPACE,
    byte_at,
    copy,
    equals,
    find,
    find_byte,
    literal,
    read_number,
    same,
    split_line,
    starts_with,
    trim,
)
from polyspark.corpus.formats.base import Format

_COLUMNS = 10
_HYPHEN, _DOT = b"-."
_TEXT, _NEWDOC, _NEWDOC_ID, _NO_SPACE = map(literal, ("text", "newdoc", "newdoc id", "SpaceAfter=No"))
_NO_BREAK_SPACE = literal("\N{NO-BREAK SPACE}")


class Conllu(Format):
    """The format of Universal Dependencies."""

    suffixes = (".conllu", ".conll")
    signature = re.compile(rb"(?m)^ *\d+(\t[^\t\n]*){9}")
    signature_in_words = "a line of ten tab-separated columns"
    boundary = re.compile(rb"\n[ \t\r]*\n|\r\r")
    has_columns = True
    scans_conllu = True

    @override
    def scan(self, data: Bytes, corpus: Corpus, unfinished: int, output: Output) -> Scan:
        return _scan(data, np.empty(_COLUMNS + 1, np.intp), output)

    @override
    def advice_on_tags(self, corpus: Corpus, pos: PartOfSpeech, target_tags: str) -> str:
        return f"the UPOS column must say {'VERB or AUX' if pos == 'verb' else pos.upper()}"


CONLLU = Conllu()


@inlined
def _comment(data: Bytes, start: int, end: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The spans of key and value in `# key = value`."""
    sign = find_byte(data, start, end, EQUALS)
    return trim(data, start + 1, sign), trim(data, min(sign + 1, end), end)


@inlined
def _skip_spaces(data: Bytes, at: int, end: int) -> int:
    while at < end:
        if byte_at(data, at) <= SPACE:
            at += 1
        elif starts_with(data, at, end, _NO_BREAK_SPACE):
            at += 2
        else:
            break
    return at


@compiled_in_place
def _scan(data: Bytes, ends: NDArray[np.intp], output: Output) -> Scan:
    text, tokens, sentences = output
    count = token = size = consumed = malformed = unfinished = 0
    first_malformed = bad_line = -1
    document = closed_document = (INHERITED, INHERITED)
    # What is left of the `# text` line. It gives the spacing for as long as the forms match it.
    written = written_end = 0
    last_id = 0
    space_due = False
    # The range (`1-2 don't`) that is open: its last id, its span in `text`, and how far its words have come.
    range_id = range_start = range_end = range_at = 0

    line = 0
    while True:
        tabs, line_end = split_line(data, line, ends)
        if line_end >= len(data):
            break
        start, end = trim(data, line, line_end)
        if start == end:
            if bad_line >= 0:
                first_malformed = first_malformed if malformed else bad_line
                malformed += 1
            if last_id or written_end:
                unfinished = written_end - written
            count, token, size = end_sentence(sentences, count, token, size, document, bad_line < 0)
            consumed, closed_document, bad_line = line_end + 1, document, -1
            written = written_end = last_id = range_id = 0
            space_due = False
        elif byte_at(data, start) == HASH:
            key, value = _comment(data, start, end)
            if equals(data, key[0], key[1], _TEXT) and not last_id:
                written, written_end = value
            elif equals(data, key[0], key[1], _NEWDOC_ID) or equals(data, key[0], key[1], _NEWDOC):
                document = value
        elif bad_line < 0:
            number, after = read_number(data, start)
            mark = byte_at(data, after)
            in_order = start < after <= ends[0] and (number == last_id + 1 or mark == _DOT)
            if tabs + 1 < _COLUMNS or not in_order:
                bad_line = start
            elif mark != _DOT:
                form, form_end = trim(data, ends[0] + 1, ends[1])
                length = form_end - form
                if number > range_id:
                    gap_end = _skip_spaces(data, written, written_end)
                    if gap_end + length <= written_end and same(data, gap_end, data, form, length):
                        size = copy(data, written, gap_end, text, size, False)
                        written = gap_end + length
                    else:
                        written = written_end
                        text[np.uintp(size)] = SPACE
                        size += space_due
                    span = (size, size + length)
                    size = copy(data, form, form_end, text, size, False)
                    space_due = find(data, ends[8] + 1, ends[9], _NO_SPACE) < 0
                elif range_at + length <= range_end and same(text, range_at, data, form, length):
                    span = (range_at, range_at + length)
                    range_at += length
                else:  # not spelled out in the range's form, as `dem` is not in `zum`
                    span = (range_start, range_end)

                if mark == _HYPHEN:
                    range_id = read_number(data, after + 1)[0]
                    range_start, range_end = span
                    range_at = range_start
                else:
                    set_span(tokens, token, FORM, span)
                    set_span(tokens, token, LEMMA, trim(data, ends[1] + 1, ends[2]))
                    set_span(tokens, token, TAG, trim(data, ends[2] + 1, ends[3]))
                    if tokens.shape[1] > HEAD:
                        set_span(tokens, token, FINE_TAG, trim(data, ends[3] + 1, ends[4]))
                        set_span(tokens, token, RELATION, trim(data, ends[6] + 1, ends[7]))
                        set_head(tokens, token, data, ends[5] + 1, number)
                    token, last_id = token + 1, number
        line = line_end + 1
    return Scan(count, consumed, malformed, first_malformed, 0, closed_document, unfinished)
