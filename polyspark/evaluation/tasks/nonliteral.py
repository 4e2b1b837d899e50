"""Telling literal from non-literal uses: naive Bayes on the sentence's words, the verb, and the verb's sense."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.clustering.kmeans import unit_length
from polyspark.evaluation.gold.labelled import FOLDS, LabelledUse, LabelledUses
from polyspark.evaluation.results import Result, paired_bootstrap
from polyspark.senses.lexicon import Lexicon

METRICS = ("precision", "recall", "f1")

Flags = NDArray[np.bool_]


def as_contexts(uses: Sequence[LabelledUse]) -> pa.Table:
    ends = [len(" ".join(use.forms[: use.position + 1])) for use in uses]
    starts = [end - len(use.forms[use.position]) for use, end in zip(uses, ends, strict=True)]
    texts = [" ".join(use.forms) for use in uses]
    return pa.table({"lemma": [use.verb for use in uses], "text": texts, "start": starts, "end": ends})


def pick_by_word_vectors(lexicon: Lexicon, uses: Sequence[LabelledUse]) -> list[int]:
    """Paper 2's rule: the sense nearest to the mean of the sentence's other words."""
    entries = lexicon.entries({lemma for use in uses for lemma in use.lemmas})
    commonest = {
        lemma: max(found.values(), key=lambda entry: entry.frequency) for lemma, found in entries.items() if found
    }
    words = {lemma: entry.shares @ entry.vectors for lemma, entry in commonest.items()}

    def pick(use: LabelledUse) -> int:
        senses = lexicon.vectors[lexicon.rows(use.verb)]
        context = [words[lemma] for i, lemma in enumerate(use.lemmas) if i != use.position and lemma in words]
        return int(np.argmax(unit_length(senses) @ np.mean(context, axis=0))) if context else 0

    return list(map(pick, uses))


def predict_nonliteral(gold: LabelledUses, senses: Sequence[int], seed: int) -> Flags:
    """Each use by a classifier that has not seen its fold. The folds depend on the seed alone."""
    from sklearn.feature_extraction.text import CountVectorizer  # slow to import, and seldom needed
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.naive_bayes import MultinomialNB

    # The spaces keep the verb and its sense apart from every word.
    documents = [[*use.lemmas, f" {use.verb}", f" {use.verb} {n}"] for use, n in zip(gold.uses, senses, strict=True)]
    features = CountVectorizer(analyzer=list).fit_transform(documents)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed % 2**32)
    return cross_val_predict(MultinomialNB(), features, [use.nonliteral for use in gold.uses], cv=folds)


def score_nonliteral(
    gold: LabelledUses, lexicon: Lexicon, predicted: Flags, baseline: Flags, seed: int
) -> list[Result]:
    """Of the non-literal class, on all uses; a verb that the model lacks has one sense."""
    truth = np.array([use.nonliteral for use in gold.uses])
    coverage = float(np.mean([use.verb in lexicon.inventory.verbs for use in gold.uses]))

    def score(metric: str, guesses: Flags, rows: NDArray[np.intp]) -> float:
        right, guessed = truth[rows], guesses[rows]
        denominator = {"precision": guessed.sum(), "recall": right.sum(), "f1": (guessed.sum() + right.sum()) / 2}[
            metric
        ]
        return float(np.sum(right & guessed) / denominator) if denominator else 0.0

    # What the same guesses score, on average, when they are shuffled among the uses.
    p, r = float(truth.mean()), float(predicted.mean())
    chances = {"precision": p, "recall": r, "f1": 2 * p * r / (p + r)}
    results = []
    for metric in METRICS:
        ours, theirs = partial(score, metric, predicted), partial(score, metric, baseline)
        comparison = paired_bootstrap(len(truth), ours, theirs, seed)
        results.append(
            Result(metric, ours(np.arange(len(truth))), coverage, chance=chances[metric], comparison=comparison)
        )
    return results
