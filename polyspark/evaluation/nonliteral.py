"""Telling literal from non-literal uses: naive Bayes on the sentence's words, the verb, and the verb's sense."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from polyspark.encoding.worker import EncoderSpec
from polyspark.evaluation.labelled import FOLDS, LabelledUse, LabelledUses
from polyspark.evaluation.lexicon import Lexicon
from polyspark.evaluation.results import Result, paired_bootstrap
from polyspark.senses.inducers import Vectors
from polyspark.senses.kmeans import nearest, unit_length

METRICS = ("precision", "recall", "f1")

Flags = NDArray[np.bool_]
TokenVectors = dict[LabelledUse, Vectors]


@dataclass(frozen=True)
class EncodeUses:
    encoder: EncoderSpec
    layers: list[int]
    uses: Sequence[LabelledUse]
    threads: int

    def __str__(self) -> str:
        return "encoding the labelled sentences"

    def run(self) -> dict[int, TokenVectors]:
        texts = [" ".join(use.forms) for use in self.uses]
        ends = [len(" ".join(use.forms[: use.position + 1])) for use in self.uses]
        spans = [(end - len(use.forms[use.position]), end) for use, end in zip(self.uses, ends, strict=True)]
        found = self.encoder.load().encode(texts, spans, self.layers, threads=self.threads)
        encoded = [use for use, has_vector in zip(self.uses, found.encoded, strict=True) if has_vector]
        return {layer: dict(zip(encoded, vectors, strict=True)) for layer, vectors in found.layers.items()}


def pick_senses(lexicon: Lexicon, uses: Sequence[LabelledUse], token_vectors: TokenVectors) -> list[int]:
    """The sense nearest to the use's token vector or, for a model of word vectors, to the mean of its other words."""
    entries = lexicon.entries({lemma for use in uses for lemma in use.lemmas} if lexicon.inventory.words else ())
    commonest = {
        lemma: max(found.values(), key=lambda entry: entry.frequency) for lemma, found in entries.items() if found
    }
    words = {lemma: entry.shares @ entry.vectors for lemma, entry in commonest.items()}

    def pick(use: LabelledUse) -> int:
        if use.verb not in lexicon.inventory.verbs:
            return 0
        senses = lexicon.vectors[lexicon.rows(use.verb)]
        if use in token_vectors:
            return int(nearest(token_vectors[use][None], senses)[0])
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
