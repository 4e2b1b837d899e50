"""The one spelling under which a verb is counted, stored and looked up."""

import unicodedata

_UNKNOWN = {"", "_", "<unknown>", "(unknown)", "(blank)", "(smiley)", "(phpbbemo)", "(asteriskative)"}


def normal_form(word: str) -> str:
    return unicodedata.normalize("NFC", " ".join(word.lower().split()))


def corpus_lemma(written: str) -> str | None:
    """Of alternatives (`a|b`, `|a|b|`) the first counts; a tagger's marker for "unknown" gives None."""
    lemma = normal_form(written.strip("|").partition("|")[0])
    return None if lemma in _UNKNOWN else lemma
