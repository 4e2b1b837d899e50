"""Overrules a tagger where a word form leaves no doubt: `froze` is never a noun."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from polyspark.languages.dictionary import headword, is_known
from polyspark.languages.table import language_of

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.lookups import Table
    from spacy.tokens import Span, Token

_OPEN_CLASSES = ("verb", "noun", "adj", "adv")
_DOUBTFUL_TAGS = {"VERB", "NOUN", "PROPN", "ADJ", "ADV", "INTJ", "X"}  # a tagger knows its function words
_SHORTEST_HEADLINE = 3  # words; two with capitals are mostly a name


class Corrector:
    """Gives the targets' part of speech, and the right lemma, to the words that can have no other."""

    def __init__(self, nlp: Language, language: str, pos: str) -> None:
        self._language, self._pos = language, pos
        self._lexicon = _Lexicon.of(nlp)
        self._certain_lemma = lru_cache(maxsize=1 << 16)(self._look_up)

    def lemma_and_tag(self, token: Token, form: str) -> tuple[str, str]:
        """Return a token's lemma and universal tag: the tagger's own, unless the form rules those out."""
        lemma, tag = token.lemma_, token.pos_
        certain = self._certain_lemma(form, lemma, tag.lower() == self._pos) if tag in _DOUBTFUL_TAGS else None
        if certain is None or (tag == "PROPN" and not form.islower() and not _is_headline(token.sent)):
            return lemma, tag
        return certain, self._pos.upper()

    def _look_up(self, form: str, lemma: str, has_the_tag: bool) -> str | None:
        """Return the lemma that a token should have as a word of the targets' class; None to leave it as it is."""
        if self._lexicon:
            return self._lexicon.certain_lemma(form.lower(), lemma.lower(), self._pos, has_the_tag=has_the_tag)
        if not is_known(form, self._language):
            return None
        listed = headword(form, self._language)
        if has_the_tag:
            is_headword = is_known(lemma, self._language) and headword(lemma, self._language) == lemma.lower()
            return None if is_headword or listed == form.lower() else listed
        is_only_verb = language_of(self._language).is_only_verb
        return listed if self._pos == "verb" and is_only_verb and is_only_verb(form, listed) else None


def _is_headline(sentence: Span) -> bool:
    """Return whether all of a sentence's longer words have capitals, which then do not mark names."""
    long_words = [token for token in sentence if token.is_alpha and len(token) > 3]
    return len(long_words) >= _SHORTEST_HEADLINE and not any(token.is_lower for token in long_words)


class _Lexicon:
    """The words of each open class with their endings and irregular forms, as a rule-based lemmatiser has them."""

    def __init__(self, words: dict[str, set[str]], endings: Table, irregular: Table) -> None:
        self._words, self._endings, self._irregular = words, endings, irregular

    @classmethod
    def of(cls, nlp: Language) -> _Lexicon | None:
        """Return a pipeline's lexicon, if it has one."""
        lookups = getattr(nlp.get_pipe("lemmatizer"), "lookups", None) if "lemmatizer" in nlp.pipe_names else None
        names = ("lemma_index", "lemma_rules", "lemma_exc")
        if lookups is None or not all(map(lookups.has_table, names)):
            return None
        index, endings, irregular = map(lookups.get_table, names)
        return cls({pos: set(index.get(pos, ())) for pos in _OPEN_CLASSES}, endings, irregular)

    def certain_lemma(self, form: str, lemma: str, pos: str, *, has_the_tag: bool) -> str | None:
        """Return a form's only lemma in a class, if it is of no other class or the tagger's lemma is no word."""
        lemmas = self._lemmas(form, pos) if pos in _OPEN_CLASSES else set()
        if len(lemmas) != 1:
            return None
        if has_the_tag:
            is_certain = lemma not in self._words[pos]
        else:  # any -ing form can be a noun or an adjective, listed or not
            others = (self._lemmas(form, other) for other in _OPEN_CLASSES if other != pos)
            is_certain = not any(others) and not (form.endswith("ing") and form not in lemmas)
        return min(lemmas) if is_certain else None

    def _lemmas(self, form: str, pos: str) -> set[str]:
        stems = {form.removesuffix(old) + new for old, new in self._endings.get(pos, ()) if form.endswith(old)}
        irregular = set(self._irregular.get(pos, {}).get(form, ()))
        listed = {stem for stem in (form, *stems) if stem in self._words[pos]}
        return irregular | listed
