"""Tells whether a span of untagged text is a whole word."""

import re
import unicodedata

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]")
_APOSTROPHES = "'’"
OFFSET_ADVICE = "offsets count characters from 0 as in text[start:end], not bytes or UTF-16 units"


def is_word(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` starts and ends as words do. Both `do` and `'m` are, in `don't` and `I'm`."""
    span = text[start:end].strip(_APOSTROPHES)
    if not 0 <= start < end <= len(text) or not span or not (_is_letter(span[0]) and _is_letter(span[-1])):
        return False
    negation_follows = text[end : end + 3].lower() in ("n't", "n’t")
    return not _is_inside_word(text, start) and (negation_follows or not _is_inside_word(text, end))


def _is_inside_word(text: str, position: int) -> bool:
    neighbours = text[position - 1 : position + 1] if position else ""
    return len(neighbours) == 2 and all(map(_is_letter, neighbours)) and not _UNSPACED.search(neighbours)


def _is_letter(character: str) -> bool:
    """Return whether a character is a letter, a digit, or a mark such as an accent or a vowel sign."""
    return unicodedata.category(character)[0] in "LMN"
