"""Finds the target that a user means by a word."""

from polyspark.errors import PolysparkError, did_you_mean
from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import as_target
from polyspark.store.records import SampleRecord


def find_target(sample: SampleRecord, word: str) -> str:
    """Return a target's lemma as it is stored. Refuse a word that is no target, and offer one that is."""
    lemma = as_target(normal_form(word), sample.phrasal_verbs)
    if lemma not in sample.counts:
        raise PolysparkError(f"{word!r} is no target of this run{did_you_mean(lemma, sample.verbs, most=3, least=0.6)}")
    return lemma
