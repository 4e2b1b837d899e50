"""BNC XML: <w> and <c> tokens in <s> sentences; in the Spoken BNC2014, <w> tokens in <u> utterances.

No DTD is read, so no entity but XML's own is ever expanded, and nothing is fetched.
"""

import re
from types import MappingProxyType

from typing_extensions import override

from polyspark.compute.compiling import compiled, compiled_in_place
from polyspark.compute.simd_bytes import Bytes
from polyspark.config.corpus import Corpus
from polyspark.config.settings import PartOfSpeech
from polyspark.corpus.block import (
    FIRST_TOKEN,
    FORM,
    INHERITED,
    LEMMA,
    TAG,
    TEXT_START,
    Output,
    Scan,
    end_sentence,
    set_span,
)
from polyspark.corpus.bytewise import (
    LESS,
    SLASH,
    SPACE,
    copy,
    equals,
    find,
    find_byte,
    literal,
    name_end,
    next_attribute,
    starts_with,
    trim,
)
from polyspark.corpus.formats.base import Format, UnreadableError

_DEEPEST = 1000  # elements within one another

_W, _C, _S, _U, _BANG, _QUESTION = b"wcsu!?"
_HW, _POS, _C5, _LEMMA, _CLASS = map(literal, ("hw", "pos", "c5", "lemma", "class"))
_XML_ID, _ID, _BNC_DOC = map(literal, ("xml:id", "id", "bncDoc"))
_COMMENT, _COMMENT_END, _CDATA, _CDATA_END, _END = map(literal, ("<!--", "-->", "<![CDATA[", "]]>", ">"))


class Bnc(Format):
    """The format of the British National Corpus. Its simplified tags are read, which say VERB as universal ones do."""

    suffixes = (".xml",)
    signature = re.compile(rb"<bncDoc\b|<w\s")
    signature_in_words = "a <bncDoc> or <w> element"
    boundary = None  # a </s> may stand in a comment; and the BNC's files are small
    renamed_tags = MappingProxyType({"adp": "PREP", "det": "ART", "cconj": "CONJ", "sconj": "CONJ", "intj": "INTERJ"})
    joins_particles = False
    escaped = True

    @override
    def scan(self, data: Bytes, corpus: Corpus, unfinished: int, output: Output) -> Scan:
        scan = _scan(data, unfinished, output)
        if scan.unfinished > _DEEPEST:
            raise UnreadableError(
                f"elements are nested deeper than the limit of {_DEEPEST:,}; are their end tags missing?"
            )
        return scan

    @override
    def advice_on_tags(self, corpus: Corpus, pos: PartOfSpeech, target_tags: str) -> str:
        return f"the attribute pos must match {target_tags}"


BNC = Bnc()


@compiled
def _skip_non_element(data: Bytes, at: int) -> int:
    """The end of a comment, CDATA section, declaration or instruction; -1 if it is not in `data`."""
    closer = _END
    if starts_with(data, at, len(data), _COMMENT):
        closer, at = _COMMENT_END, at + len(_COMMENT)
    elif starts_with(data, at, len(data), _CDATA):
        closer = _CDATA_END
    found = find(data, at, len(data), closer)
    return found + len(closer) if found >= 0 else -1


@compiled_in_place
def _scan(data: Bytes, depth: int, output: Output) -> Scan:
    text, tokens, sentences = output
    end = len(data)
    count = token = size = consumed = malformed = outside = at = 0
    first_malformed = bad_place = -1
    document = (INHERITED, INHERITED)
    depth_at_consumed = depth
    sentence_depth = token_depth = -1  # the depth outside the open one; -1 if none is open
    token_start = 0

    while True:
        tag = find_byte(data, at, end, LESS)
        if token_depth >= 0:
            size = copy(data, at, tag, text, size, True)
        elif sentence_depth < 0:
            consumed, depth_at_consumed = tag, depth
        if tag + 1 >= end:
            break
        if data[tag + 1] == _BANG or data[tag + 1] == _QUESTION:
            at = _skip_non_element(data, tag)
            if at < 0:
                break
            if token_depth >= 0 and starts_with(data, tag, at, _CDATA):
                size = copy(data, tag + len(_CDATA), at - len(_CDATA_END), text, size, False)
            continue

        closing = data[tag + 1] == SLASH
        name = tag + 1 + closing
        at = name_stop = name_end(data, name, end)
        letter = data[name] if name_stop - name == 1 else 0
        lemma = word_class = part_of_speech = identifier = (0, 0)
        unspaced = False
        while True:
            key, key_end, value, value_end = next_attribute(data, at, end)
            if key == key_end:
                break
            at = value_end + 1
            if equals(data, key, key_end, _HW):
                lemma = trim(data, value, value_end)
            elif equals(data, key, key_end, _POS) or (letter == _C and equals(data, key, key_end, _C5)):
                part_of_speech = (value, value_end)
            elif equals(data, key, key_end, _LEMMA):
                lemma, unspaced = trim(data, value, value_end), True
            elif equals(data, key, key_end, _CLASS):
                word_class = (value, value_end)
            elif equals(data, key, key_end, _XML_ID) or equals(data, key, key_end, _ID):
                identifier = (value, value_end)
        if key == end:
            break
        at = key + 1

        if not closing:
            if letter == _S or (letter == _U and sentence_depth < 0):
                if token > sentences[count, FIRST_TOKEN]:  # the sentence before was never closed
                    bad_place = tag
                else:
                    sentence_depth, consumed, depth_at_consumed = depth, tag, depth
            elif letter in (_W, _C):
                if sentence_depth < 0:
                    outside += 1
                elif token_depth >= 0:
                    bad_place = tag
                else:
                    text[size] = SPACE
                    size += unspaced and size > sentences[count, TEXT_START]
                    token_depth, token_start = depth, size
                    set_span(tokens, token, LEMMA, lemma)
                    set_span(tokens, token, TAG, word_class if unspaced else part_of_speech)
            elif sentence_depth < 0 and (equals(data, name, name_stop, _BNC_DOC) or depth == 0):
                document = identifier
            depth += 1
            if depth > _DEEPEST:
                return Scan(count, consumed, malformed, first_malformed, outside, document, depth)
        if closing or data[key - 1] == SLASH:
            depth -= 1
            if depth == token_depth:
                set_span(tokens, token, FORM, trim(text, token_start, size))
                token, token_depth = token + 1, -1
            # A </s> at the wrong depth ends its sentence too, so that one lost tag costs one sentence.
            if sentence_depth >= 0 and (depth == sentence_depth or letter == _S):
                if depth != sentence_depth or (letter != _S and letter != _U):
                    bad_place = tag
                if bad_place >= 0:
                    first_malformed = first_malformed if malformed else bad_place
                    malformed += 1
                size = trim(text, sentences[count, TEXT_START], size)[1]
                count, token, size = end_sentence(sentences, count, token, size, document, bad_place < 0)
                depth = sentence_depth
                sentence_depth = token_depth = bad_place = -1
    return Scan(count, consumed, malformed, first_malformed, outside, document, depth_at_consumed)
