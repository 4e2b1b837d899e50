"""Reads the synsets of WordNet 3.0, as Debian's wordnet-base holds them in /usr/share/wordnet."""

import re
from pathlib import Path
from typing import NamedTuple


class Pointer(NamedTuple):
    symbol: str
    synset: str
    source: int  # the word's number from 1, or 0 if the relation is between whole synsets
    target: int


class Synset(NamedTuple):
    field: int  # the lexicographers' file, such as that of the verbs of motion
    words: list[str]
    sense_ids: list[int]  # each word's, within the field
    pointers: list[Pointer]
    examples: list[str]

    def related(self, *symbols: str) -> list[str]:
        return [pointer.synset for pointer in self.pointers if pointer.symbol in symbols]


def read_synsets(wordnet: Path, pos: str) -> dict[str, Synset]:
    """Return the synsets of a part of speech by their offsets, with the pointers that stay within it."""
    synsets = {}
    for line in (wordnet / f"data.{pos}").read_text("utf-8").splitlines():
        if line.startswith(" "):  # the licence
            continue
        head, _, gloss = line.partition("|")
        offset, field, kind, count, *rest = head.split()
        end_of_words = 2 * int(count, 16)
        words = [re.sub(r"\(.*", "", word).lower() for word in rest[:end_of_words:2]]
        sense_ids = [int(number, 16) for number in rest[1:end_of_words:2]]
        pointers = []
        for number in range(int(rest[end_of_words])):
            symbol, synset, its_kind, ends = rest[end_of_words + 1 + 4 * number :][:4]
            if its_kind.replace("s", "a") == kind.replace("s", "a"):  # a satellite is an adjective too
                pointers.append(Pointer(symbol, synset, int(ends[:2], 16), int(ends[2:], 16)))
        synsets[offset] = Synset(int(field), words, sense_ids, pointers, re.findall(r'"([^"]+)"', gloss))
    return synsets
