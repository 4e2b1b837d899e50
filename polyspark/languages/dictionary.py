"""What a dictionary says of a word that no tagger has seen."""

from functools import cache, lru_cache

from polyspark.languages.lemmas import normal_form
from polyspark.languages.table import language_of


@cache
def has_dictionary(language: str) -> bool:
    """Return whether there is a dictionary of the language."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return language in SUPPORTED_LANGUAGES


def is_known(word: str, language: str) -> bool:
    """Return whether the dictionary has a word, as a headword or as a form of one."""
    import simplemma

    return bool(word) and has_dictionary(language) and simplemma.is_known(word, language)


def headword(form: str, language: str) -> str:
    """Return a form's likeliest lemma; the form itself if the dictionary has no other."""
    import simplemma

    return normal_form(simplemma.lemmatize(form, language) if form and has_dictionary(language) else form)


@lru_cache(maxsize=1 << 16)
def possible_headwords(form: str, language: str) -> frozenset[str]:
    """Return every lemma that a form may have: `found` is a form of `find`, and a verb of its own."""
    word = normal_form(form).replace("’", "'")
    found = {word, headword(word, language), headword(form, language)}
    find_stems = language_of(language).find_stems
    if find_stems and len(found) == 1:  # the dictionary gives `building` no other lemma, as it is a noun too
        found.update(find_stems(word))
    return frozenset(found)
