"""Which targets a word of an untagged sentence can be a use of, by the forms in the sample."""

import re
from collections import defaultdict
from collections.abc import Collection

from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import parts_of
from polyspark.store.records import SampleRecord


def lemmas_by_form(sample: SampleRecord) -> dict[str, list[str]]:
    """Return the targets that each word form can belong to.

    A verb and its phrasal verbs share their forms, as one's sample may lack a form that another's has.
    """
    phrasal_verbs = set(sample.phrasal_verbs)
    forms_of_verb: defaultdict[str, set[str]] = defaultdict(set)
    for lemma, sampled in sample.verbs.items():
        forms = {lemma, *sampled.forms}
        if lemma in phrasal_verbs:
            forms_of_verb[parts_of(lemma)[0]] |= {parts_of(form)[0] for form in forms}
        else:
            forms_of_verb[lemma] |= forms

    lemmas: dict[str, list[str]] = {}
    for lemma in sample.counts:  # also a phrasal verb that never occurs, whose uses are not the plain verb's
        if lemma not in sample.verbs and lemma not in phrasal_verbs:
            continue
        verb, particle = parts_of(lemma) if lemma in phrasal_verbs else (lemma, "")
        for form in forms_of_verb[verb]:
            with_particle = [f"{form} {particle}", f"{form}_{particle}"] if particle else []
            for spelling in (form, *with_particle):
                lemmas.setdefault(spelling, []).append(lemma)
    return lemmas


def possible_lemmas(lemmas: list[str], phrasal_verbs: Collection[str], form: str, after: str) -> list[str]:
    """Return the lemmas without the phrasal verbs whose particle is neither in the form nor in the text after it."""
    words = {parts_of(normal_form(form))[1], *re.findall(r"\w+", normal_form(after))}
    return [lemma for lemma in lemmas if lemma not in phrasal_verbs or parts_of(lemma)[1] in words]
