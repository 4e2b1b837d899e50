"""How many senses WordNet 3.0 lists for an English word. scripts/make_sense_counts.py makes the tables."""

import gzip
from functools import cache
from importlib.resources import files

WORDNET_POS = ("verb", "noun", "adj", "adv")


@cache
def sense_counts(pos: str = "verb") -> dict[str, int]:
    lines = (
        gzip.decompress(files(__package__).joinpath(f"wordnet_counts/{pos}.tsv.gz").read_bytes()).decode().splitlines()
    )
    return {lemma: int(count) for lemma, count in (line.split("\t") for line in lines)}


def sense_count(lemma: str, pos: str = "verb") -> int | None:
    return sense_counts(pos).get(lemma.replace(" ", "_"))
