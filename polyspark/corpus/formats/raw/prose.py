"""Undoes the typography that hides words from a tagger."""

import re

from polyspark.languages.dictionary import has_dictionary, is_known

_BROKEN_WORD = re.compile(r"(?<!\w)([^\W\d_]+)([-‐¬\xad])[ \t]*\r?\n[ \t]*(?=([^\W\d_]+))")
_ITALICS = re.compile(r"(?<!\w)_([^_\s](?:[^_]{0,1000}[^_\s])?)_(?!\w)")
_CONJUNCTIONS = {"and", "or", "to", "und", "oder", "bis", "sowie", "bzw", "en", "of", "och", "og", "ja"}
_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": ""}
_LIGATURE = re.compile(f"[{''.join(_LIGATURES)}]")

_APOSTROPHE = re.compile(r"(?<=\w)[’‘ʼ´`](?=\w)")
_DASH = re.compile(r"(\S?)(-{2,}|[—―]+|(?<=[^\w\s])–|–(?=[^\w\s]))(?=(\S?))")


def without_line_end_hyphens(text: str, language: str) -> str:
    """Return wrapped prose with each word that was broken at a line's end made whole."""

    def mended(match: re.Match[str]) -> str:
        first, hyphen, second = match.groups()
        if hyphen in "¬\xad" or (second.islower() and is_known(first + second, language)):
            return first
        if second in _CONJUNCTIONS:  # pre- and post-war
            return match[0]
        is_compound = has_dictionary(language) and is_known(first, language) and is_known(second, language)
        return first + hyphen if is_compound or (second[0].isupper() and not first.isupper()) else first

    return _BROKEN_WORD.sub(mended, text) if "\n" in text else text


def without_typesetting(passage: str) -> str:
    """Return a passage without the underscores of `_italics_`, soft hyphens and ligatures."""
    return _LIGATURE.sub(lambda match: _LIGATURES[match[0]], _ITALICS.sub(r"\1", passage))


def for_tagger(passage: str) -> str:
    """Return a passage with straight apostrophes, and spaces around the dashes that a tokenizer would not cut at.

    But for the spaces it has as many characters, so that each token can be found in the passage itself.
    """

    def spaced(match: re.Match[str]) -> str:
        before, dash, after = match.groups()
        if before.isalpha() and after.isalpha() and len(dash) <= 3:
            return match[0]
        return f"{before}{' ' * len(before)}{dash}{' ' * len(after)}"

    return _DASH.sub(spaced, _APOSTROPHE.sub("'", passage))
