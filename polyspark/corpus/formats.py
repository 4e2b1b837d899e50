"""What differs between corpus formats, in one table."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from polyspark.config import Config, Corpus, Format, TagSet
from polyspark.corpus import bnc, conllu, vertical
from polyspark.corpus.block import Output, Scan
from polyspark.corpus.bytewise import Bytes
from polyspark.errors import PolysparkError


@dataclass(frozen=True)
class FormatRules:
    scan: Callable[[Bytes, Corpus, int], tuple[Output, Scan]]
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

# Auxiliaries and modals are verbs in every tag set. Of an ambiguity tag (VVN-AJ0) the first part counts.
_VERB_TAGS: dict[TagSet, str] = {
    "upos": "VERB|AUX",
    "stts": "V[VAM](FIN|IMP|INF|IZU|PP)",
    "penn": "VB[DGNPZ]?|MD",
    "treetagger": "V[BDHV][DGNPZ]?|MD",
    "claws": "V[BDHMV][0BDGIKMNRZ]{0,2}(-.*)?",
}
_LANGUAGE_TAGSETS: dict[str, list[TagSet]] = {"de": ["stts"], "en": ["penn", "treetagger", "claws"]}


def verb_tags(corpus: Corpus, config: Config) -> str:
    """A regular expression that matches the whole of each verb tag in the corpus."""
    if corpus.format != "vertical":
        return _VERB_TAGS["upos"]  # the BNC's simplified tags say VERB too
    if corpus.verb_tags:
        return corpus.verb_tags
    tagsets = [corpus.tagset] if corpus.tagset else _LANGUAGE_TAGSETS.get(config.language)
    if tagsets is None:
        raise PolysparkError(
            f"corpus {corpus.name}: no tag set is known for language {config.language!r}; "
            "give the corpus a tagset or verb_tags"
        )
    return "|".join(_VERB_TAGS[tagset] for tagset in tagsets)
