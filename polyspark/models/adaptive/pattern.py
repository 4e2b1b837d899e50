"""The two texts that `adaptive` has the encoder read for a use: as it stands, and with a mask beside it.

In "froze (or even [MASK]) the assets", a pattern of Amrami and Goldberg's (2019), the mask is filled
with words that fit both the sentence and the verb's meaning.
"""

import re

_WORDS_A_SIDE = 12  # more did not help, and costs time
_LONGEST_SIDE = 400

Spanned = tuple[str, tuple[int, int]]  # a text, and the characters in it whose vector is wanted


def plain(text: str, start: int, end: int) -> Spanned:
    """Return the words around a use, and the use's span in them."""
    before, after = _sides(text, start, end)
    return before + text[start:end] + after, (len(before), len(before) + end - start)


def masked(text: str, start: int, end: int, link: str, mask: str) -> Spanned:
    """Return the words around a use with the link and a mask put in after it, and the mask's span."""
    before, after = _sides(text, start, end)
    before += f"{text[start:end]} ( {link} "
    return f"{before}{mask} ) {after}", (len(before), len(before) + len(mask))


def _sides(text: str, start: int, end: int) -> tuple[str, str]:
    left, right = text[max(start - _LONGEST_SIDE, 0) : start], text[end : end + _LONGEST_SIDE].rstrip()
    before, after = re.findall(r"\S+\s*", left), re.findall(r"\s*\S+", right)
    return "".join(before[-_WORDS_A_SIDE:]), "".join(after[:_WORDS_A_SIDE])
