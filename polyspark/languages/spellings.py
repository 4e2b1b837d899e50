"""Rules that turn the lemmas of some languages' treebanks into the words that a dictionary lists.

Each is given a lemma as it is written, and whether it is a verb's or an adjective's.
"""

import re

_JOINER = re.compile(r"(?<=[^\W\d_])[_+=](?=[^\W\d_])")
# The suffixes that make a Korean verb or adjective of what stands before them.
_KOREAN_STEM = re.compile(r".+?\+(?:하|되|시키|받|당하|드리|스럽|롭|답|거리)(?=\+)")


def without_joiners(lemma: str, is_predicate: bool) -> str:
    """Return `op_bellen` as `opbellen`, in a language that writes compounds as one word."""
    return _JOINER.sub("", lemma)


def with_turkish_i(lemma: str, is_predicate: bool) -> str:
    """Return a lemma with a dotless small letter for each `I`, which lower() would turn into the dotted one."""
    return lemma.replace("I", "ı")


def korean_headword(lemma: str, is_predicate: bool) -> str:
    """Return a chain of morphemes as its headword: `먹+었+다` as `먹다`, and `밥+을` as `밥`."""
    first, plus, _ = lemma.partition("+")
    if not first or not plus:
        return lemma
    if not is_predicate:
        return first
    derived = _KOREAN_STEM.match(lemma)
    stem = derived[0].replace("+", "") if derived else first
    return f"{stem}다"
