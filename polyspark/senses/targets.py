"""Finds the target that a user means by a word."""

from polyspark.errors import PolysparkError, did_you_mean
from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import as_target
from polyspark.languages.table import typed_lemma
from polyspark.store.records import SampleRecord


def find_target(sample: SampleRecord, word: str) -> str:
    """Return a target's lemma as it is stored. Refuse a word that is no target, and offer one that is."""
    if not isinstance(word, str):
        raise PolysparkError(f"a lemma must be a string, not {word!r:.60}")
    lemma = as_target(typed_lemma(word, sample.language), sample.phrasal_verbs)
    if lemma not in sample.counts:  # the first release kept some marks that are now left out
        alike = [stored for stored in sample.counts if normal_form(stored) == normal_form(word)]
        lemma = word.lower() if word.lower() in alike else next(iter(alike), lemma)
    if lemma not in sample.counts:
        raise PolysparkError(f"{word!r} is no target of this run{did_you_mean(lemma, sample.verbs, most=3, least=0.6)}")
    return lemma
