"""How many senses WordNet 3.0 lists for an English verb. scripts/make_sense_counts.py makes the table."""

from functools import cache
from importlib.resources import files


@cache
def sense_counts() -> dict[str, int]:
    lines = files(__package__).joinpath("wordnet_verbs.tsv").read_text("utf-8").splitlines()
    return {lemma: int(count) for lemma, count in (line.split("\t") for line in lines if line[0] != "#")}


def sense_count(lemma: str) -> int | None:
    return sense_counts().get(lemma.replace(" ", "_"))
