"""The English words that WordNet 3.0 relates to a word. scripts/make_thesaurus.py makes the tables."""

import gzip
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Relatives(NamedTuple):
    """The single words that are related to a lemma, in any of its senses."""

    synonyms: list[str]
    close: list[str]  # one step more general, or of the same group of verbs or adjectives
    opposite: list[str]


class Thesaurus:
    """The lemmas of one part of speech, each with its relatives."""

    def __init__(self, lines: list[str]) -> None:
        self._entries = dict(line.split("\t", 1) for line in lines)

    def __contains__(self, lemma: str) -> bool:
        return lemma in self._entries

    def relatives(self, lemma: str) -> Relatives:
        """Return a lemma's relatives, which are none if it is not listed."""
        _, *fields = self._fields(lemma)
        return Relatives(*map(str.split, fields))

    def senses(self, lemma: str) -> int:
        """Return a lemma's number of senses, which is 1 if it is not listed."""
        return int(self._fields(lemma)[0])

    def _fields(self, lemma: str) -> list[str]:
        return self._entries.get(lemma.replace(" ", "_"), "1\t\t\t").split("\t")


@cache
def thesaurus_of(language: str, pos: str) -> Thesaurus | None:
    """Return the thesaurus for a language and part of speech, if there is one."""
    table = files(__package__).joinpath(f"thesauri/{language}-{pos}.tsv.gz")
    return Thesaurus(gzip.decompress(table.read_bytes()).decode().splitlines()) if table.is_file() else None
