"""Tells which cluster of one division goes on from which of another."""

from collections import Counter
from collections.abc import Sequence

_LEAST_OVERLAP = 0.5  # Dice's


def match_clusters(old: Sequence[int], new: Sequence[int]) -> dict[int, int]:
    """Map new clusters to the old ones that they overlap most, one to one. Both lists label the same items."""
    old_sizes, new_sizes = Counter(old), Counter(new)
    shared = Counter(zip(new, old, strict=True))
    overlaps = {(ours, theirs): 2 * n / (new_sizes[ours] + old_sizes[theirs]) for (ours, theirs), n in shared.items()}
    matches: dict[int, int] = {}
    for ours, theirs in sorted(overlaps, key=lambda pair: (-overlaps[pair], pair)):
        if overlaps[ours, theirs] >= _LEAST_OVERLAP and ours not in matches and theirs not in matches.values():
            matches[ours] = theirs
    return matches
