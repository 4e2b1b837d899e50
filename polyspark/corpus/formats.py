"""What differs between corpus formats, in one table."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from polyspark.config import Corpus, Format, PartOfSpeech, TagSet
from polyspark.corpus import bnc, conllu, vertical
from polyspark.corpus.block import Output, Scan
from polyspark.corpus.wide import Bytes
from polyspark.errors import PolysparkError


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

# Auxiliaries and modals are verbs in every tag set. Of an ambiguity tag (VVN-AJ0) the first part counts.
_VERB_TAGS: dict[TagSet, str] = {
    "upos": "VERB|AUX",
    "stts": "V[VAM](FIN|IMP|INF|IZU|PP)",
    "penn": "VB[DGNPZ]?|MD",
    "treetagger": "V[BDHV][DGNPZ]?|MD",
    "claws": "V[BDHMV][0BDGIKMNRZ]{0,2}(-.*)?",
}
_LANGUAGE_TAGSETS: dict[str, list[TagSet]] = {"de": ["stts"], "en": ["penn", "treetagger", "claws"]}
# The tag sets' names for these do not clash, so one pattern serves them all.
_NOUN_TAGS = "NOUN|PROPN|SUBST|NE|N[NP].*"
_ADJECTIVE_TAGS = "ADJ.*|JJ.*|AJ.*"
_OPEN_CLASS_TAGS: dict[PartOfSpeech, str] = {
    "noun": "NOUN|SUBST|NN(?!P).*",
    "propn": "PROPN|NE|NNPS?|NP.*",
    "adj": _ADJECTIVE_TAGS,
    "adv": "ADV|RB[RS]?|AV[0Q].*|R[AEGLRT].*",
}
_BNC_TAGS: dict[PartOfSpeech, str] = {"adp": "PREP", "det": "ART", "cconj": "CONJ", "sconj": "CONJ", "intj": "INTERJ"}


class WordClasses(NamedTuple):
    """Regular expressions that match the whole of a tag."""

    verb: str
    noun: str
    adjective: str
    target: str


def word_classes(corpus: Corpus, language: str, pos: PartOfSpeech) -> WordClasses:
    tagsets = [corpus.tagset] if corpus.tagset else _LANGUAGE_TAGSETS.get(language, [])
    if corpus.format != "vertical":
        tagsets = ["upos"]  # the BNC's simplified tags say VERB too
    verbs = corpus.verb_tags or "|".join(_VERB_TAGS[tagset] for tagset in tagsets)
    if not verbs:
        raise PolysparkError(
            f"corpus {corpus.name}: no tag set is known for language {language!r}; "
            "give the corpus a tagset or verb_tags"
        )
    given = {"verb": verbs, "noun": corpus.noun_tags}.get(pos, corpus.target_tags)
    universal = _BNC_TAGS.get(pos, pos.upper()) if corpus.format == "bnc" else pos.upper()
    target = given or _OPEN_CLASS_TAGS.get(pos) or (universal if tagsets == ["upos"] else None)
    if target is None:
        raise PolysparkError(f"corpus {corpus.name}: its tags for {pos} are not known; give it target_tags")
    return WordClasses(verbs, corpus.noun_tags or _NOUN_TAGS, target if pos == "adj" else _ADJECTIVE_TAGS, target)
