"""Asks a masked language model what else could stand for a word: "froze (or even [MASK]) the assets".

The pattern is Amrami and Goldberg's (2019). Beside the word itself, the mask is filled with words of
the same meaning; in the word's place, with anything that fits the sentence.
"""

import re

# By language. Any other gets the word and the mask side by side in brackets.
PATTERNS = {"en": "or even", "de": "oder sogar"}
_WORDS_A_SIDE = 12  # more does not help, and costs time
_LONGEST_SIDE = 400


def masked(text: str, start: int, end: int, link: str, mask: str) -> tuple[str, tuple[int, int]]:
    """The text to encode, and the mask's span in it."""
    left, right = text[max(start - _LONGEST_SIDE, 0) : start], text[end : end + _LONGEST_SIDE]
    before = "".join(re.findall(r"\S+\s*", left)[-_WORDS_A_SIDE:]) + f"{text[start:end]} ( {link} "
    after = " ) " + " ".join(right.split()[:_WORDS_A_SIDE])
    before, after = (side.replace(mask, " ") for side in (before, after))
    return before + mask + after, (len(before), len(before) + len(mask))
