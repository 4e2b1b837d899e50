"""How many senses WordNet 3.0 lists for an English word. scripts/make_sense_counts.py makes the tables."""

import gzip
from functools import cache
from importlib.resources import files

WORDNET_POS = ("verb", "noun", "adj", "adv")


@cache
def sense_counts(pos: str = "verb") -> dict[str, int]:
    """Return the number of senses of each lemma with this part of speech. A phrase has underscores for spaces."""
    table = files(__package__).joinpath(f"wordnet_counts/{pos}.tsv.gz")
    lines = gzip.decompress(table.read_bytes()).decode().splitlines()
    return {lemma: int(count) for lemma, count in (line.split("\t") for line in lines)}


def sense_count(lemma: str, pos: str = "verb") -> int | None:
    """Return the number of senses of a lemma, or None if WordNet does not list it."""
    return sense_counts(pos).get(lemma.replace(" ", "_"))
