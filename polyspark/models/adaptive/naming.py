"""Describes a verb's senses in words: their substitutes, and a short label for each."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels
from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import parts_of
from polyspark.models.adaptive.thesaurus import Thesaurus
from polyspark.models.adaptive.words import Lemmas, is_written_in_letters
from polyspark.store.shards import to_matrix

NEIGHBOUR_COLUMNS = ["token", "lemmas"]  # of the contexts

_TEMPERATURE = 2
_TYPICAL_USES = 15
_SHOWN_WORDS, _STORED_WORDS = 8, 200
_SYNONYM_WEIGHT, _CLOSE_WEIGHT = 5, 2.5  # a word that a thesaurus lists too is far likelier to name the sense
_VAGUE_SENSES = 8  # a word with so many senses counts half, and one with four times as many a seventeenth
_AUXILIARIES = ["be", "have", "do", "can", "will"]  # they fit anywhere
_REACH = 3  # tokens to each side, within which a word is a neighbour
_FIXED_SHARE = 0.4  # of a sense's uses, that a neighbour must be in to name it
_EMPTY_WORDS = ("the", "and", "der", "ein", "und")  # a phrase with one says nothing
_LEAST_COUNT = 3
_SHORT = 3  # letters; such a word before a verb is mostly an article or auxiliary, but after it may be a particle
_TELLING_RATIO = 5  # so many times more often than in the other senses


class Names(NamedTuple):
    """The words for each of a verb's senses."""

    substitutes: list[list[str]]  # those that set it apart, the best first
    words: list[list[str]]  # all that could stand in its uses, which classes are formed from
    weights: list[Floats]  # their probabilities

    @classmethod
    def none(cls, senses: int) -> "Names":
        """Return the names that an encoder without a masked-word head gives."""
        return cls([[]] * senses, [[]] * senses, [np.zeros(0, np.float32)] * senses)


def name_senses(
    lemma: str, features: pa.Table, labels: Labels, distances: Floats, lemmas: Lemmas, thesaurus: Thesaurus | None
) -> Names:
    """Return the substitutes of a verb's senses. `distances` holds each use's from its sense."""
    numbers, probabilities = _probabilities(lemma, features, lemmas)
    names = lemmas.names[numbers]
    members = [np.flatnonzero(labels == sense) for sense in range(labels.max() + 1)]
    overall = np.array([probabilities[rows].mean(axis=0) for rows in members], np.float32)
    most_typical = [rows[np.argsort(distances[rows], kind="stable")[:_TYPICAL_USES]] for rows in members]
    typical = np.array([probabilities[rows].mean(axis=0) for rows in most_typical])

    # What sets a sense apart counts for more than what all the verb's senses share.
    telling = typical * typical / np.maximum(typical.sum(axis=0), 1e-30)
    if thesaurus:
        telling *= _aptness(lemma, names, thesaurus)
    stored = [_heaviest(row, _STORED_WORDS) for row in overall]
    return Names(
        substitutes=[names[_heaviest(row, _SHOWN_WORDS)].tolist() for row in telling],
        words=[names[columns].tolist() for columns in stored],
        weights=[row[columns] for row, columns in zip(overall, stored, strict=True)],
    )


def _aptness(lemma: str, names: NDArray[np.str_], thesaurus: Thesaurus) -> NDArray[np.float64]:
    """Return how well each word would name a sense of the lemma, before any use is seen."""
    relatives = thesaurus.relatives(lemma)
    aptness = 1 / (1 + (np.array([thesaurus.senses(name) for name in names.tolist()]) / _VAGUE_SENSES) ** 2)
    aptness[np.isin(names, relatives.synonyms)] *= _SYNONYM_WEIGHT
    aptness[np.isin(names, relatives.close)] *= _CLOSE_WEIGHT
    aptness[np.isin(names, [*relatives.opposite, *_AUXILIARIES])] = 0
    return aptness


def _probabilities(lemma: str, features: pa.Table, lemmas: Lemmas) -> tuple[NDArray[np.intp], sparse.csr_array]:
    """Return the lemmas that stand for any of a verb's uses, and for each use how likely each is, but for its own."""
    found = lemmas.numbers(to_matrix(features["pieces"]).astype(np.intp))
    numbers, columns = np.unique(found, return_inverse=True)
    is_own = np.isin(lemmas.names[numbers], [lemma, parts_of(lemma)[0]])[columns.reshape(found.shape)]
    logits = np.where(is_own, -np.inf, to_matrix(features["logits"]).astype(np.float64))
    weights = np.exp(logits / _TEMPERATURE)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    rows = np.repeat(np.arange(len(found)), found.shape[1])
    return numbers, sparse.csr_array((weights.ravel(), (rows, columns.ravel())), (len(found), len(numbers)))


def _heaviest(weights: NDArray[np.floating], most: int) -> NDArray[np.intp]:
    present = np.flatnonzero(weights)
    return present[np.argsort(-weights[present], kind="stable")[:most]]


def label_senses(lemma: str, contexts: pa.Table, labels: Labels, substitutes: list[list[str]]) -> list[str]:
    """Return a label for each sense: its best two substitutes, after the phrase that most of its uses hold, if any.

    Without substitutes, the neighbours that set the sense apart stand in. A verb with one sense then has its lemma.
    """
    before, after = _neighbours(lemma, contexts, labels)
    sizes = np.bincount(labels)
    found = []
    for sense, words in enumerate(substitutes):
        phrases = [(count, f"{word} {lemma}") for word, count in _telling(before, sizes, sense) if len(word) > _SHORT]
        phrases += [(count, f"{lemma} {word}") for word, count in _telling(after, sizes, sense)]
        phrases.sort(key=lambda pair: -pair[0])
        if not words:
            found.append(", ".join(phrase for _, phrase in phrases[:2]) or lemma)
        elif phrases and phrases[0][0] >= _FIXED_SHARE * sizes[sense]:
            found.append(f"{phrases[0][1]}: {words[0]}")
        else:
            found.append(", ".join(words[:2]))
    return found


def _neighbours(lemma: str, contexts: pa.Table, labels: Labels) -> tuple[list[Counter[str]], list[Counter[str]]]:
    """Return for each sense how many of its uses have each lemma shortly before the verb, and shortly after it."""
    before: list[Counter[str]] = [Counter() for _ in range(labels.max() + 1)]
    after: list[Counter[str]] = [Counter() for _ in before]
    if len(before) > 1:  # else nothing could be told from them
        own = {lemma, *parts_of(lemma), *_EMPTY_WORDS}
        for sense, token, words in zip(
            labels, *(contexts[name].to_pylist() for name in NEIGHBOUR_COLUMNS), strict=True
        ):
            sides = words[max(token - _REACH, 0) : token], words[token + 1 : token + 1 + _REACH]
            for tally, side in zip((before[sense], after[sense]), sides, strict=True):
                tally.update(word for word in dict.fromkeys(map(normal_form, side)) if word not in own)
    return before, after


def _telling(tallies: list[Counter[str]], sizes: NDArray[np.intp], sense: int) -> list[tuple[str, int]]:
    """Return the words, with their counts, that one sense has far more often than the others."""
    others = sizes.sum() - sizes[sense]
    telling = []
    for word, count in tallies[sense].items():
        if count >= _LEAST_COUNT and is_written_in_letters(word):
            elsewhere = sum(tally[word] for tally in tallies) - count
            # Half a use is added, so that a few other uses without the word prove little.
            if count / sizes[sense] >= _TELLING_RATIO * (elsewhere + 0.5) / others:
                telling.append((word, count))
    return telling
