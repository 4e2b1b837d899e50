"""The one spelling under which a verb is counted, stored and looked up."""

import re
import unicodedata

_UNKNOWN = {"", "_", "<unknown>", "(unknown)", "(blank)", "(smiley)", "(phpbbemo)", "(asteriskative)"}
# Marks that ordinary spelling leaves out: the vowels of Hebrew and Arabic, and the dot that lower() leaves of İ.
_OPTIONAL_MARKS = re.compile(r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]|(?<=i)\u0307")
_COMPOUND_MARK = re.compile(r"(?<=[^\W\d_])#(?=[^\W\d_])")  # before a digit it starts a sense's number


def normal_form(word: str) -> str:
    """Return a word in lower case, with composed accents, single spaces and no optional marks."""
    word = word.lower()
    if not word.isascii():
        word = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", word))
    if "#" in word:
        word = _COMPOUND_MARK.sub("", word)
    return " ".join(word.split())


def corpus_lemma(written: str) -> str | None:
    """Return the normal form of a lemma as a corpus writes it, or None for a tagger's marker of an unknown one.

    Of alternatives (`a|b`, `|a|b|`) the first counts.
    """
    lemma = normal_form(written.strip("|").partition("|")[0])
    return None if lemma in _UNKNOWN else lemma
