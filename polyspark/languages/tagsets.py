"""Which tags mark verbs, nouns and adjectives in each tag set, and which tag sets a language has by default."""

from typing import NamedTuple

from polyspark.config.corpus import Corpus, TagSet
from polyspark.config.settings import PartOfSpeech
from polyspark.errors import PolysparkError
from polyspark.languages.table import language_of

# Auxiliaries and modals are verbs in every tag set. Of an ambiguity tag (VVN-AJ0) the first part counts.
_VERB_TAGS: dict[TagSet, str] = {
    "upos": "VERB|AUX",
    "stts": "V[VAM](FIN|IMP|INF|IZU|PP)",
    "penn": "VB[DGNPZ]?|MD",
    "treetagger": "V[BDHV][DGNPZ]?|MD",
    "claws": "V[BDHMV][0BDGIKMNRZ]{0,2}(-.*)?",
}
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
    tagsets = [corpus.tagset] if corpus.tagset else list(language_of(language).tagsets)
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
