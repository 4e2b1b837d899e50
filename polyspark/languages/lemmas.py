"""The one spelling under which a verb is counted, stored and looked up."""

import unicodedata

_UNKNOWN = {"", "_", "<unknown>", "(unknown)", "(blank)", "(smiley)", "(phpbbemo)", "(asteriskative)"}


def normal_form(word: str) -> str:
    """Return a word in lower case, with composed accents and single spaces."""
    return unicodedata.normalize("NFC", " ".join(word.lower().split()))


def corpus_lemma(written: str) -> str | None:
    """Return the normal form of a lemma as a corpus writes it, or None for a tagger's marker of an unknown one.

    Of alternatives (`a|b`, `|a|b|`) the first counts.
    """
    lemma = normal_form(written.strip("|").partition("|")[0])
    return None if lemma in _UNKNOWN else lemma
