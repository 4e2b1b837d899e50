"""A hierarchical Dirichlet process over one verb's sentences, as in Lau et al. 2012: a topic is a sense.

Gibbs sampling in the weak limit, which holds the cap on senses: of `most` topics, those that the data
do not need die out.
"""

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels
from polyspark.compute.compiling import compiled_sums
from polyspark.models.index.uses import SENTENCE_REACH, Floats, Ids, Positions, Uses, sentence_around

_GAMMA, _ALPHA, _ETA = 0.1, 1.0, 0.5
_DOCUMENT_SWEEPS, _SWEEPS = 40, 40
_FOLD_IN_ROUNDS = 10


def fit_topics(uses: Uses, vocabulary_size: int, most: int, seed: int) -> tuple[Ids, Floats]:
    """The words that count, and their probability in each topic; a last row holds the topics' weights."""
    tokens, _ = _documents(uses, np.arange(vocabulary_size, dtype=np.int32))
    words, counts = np.unique(tokens, return_counts=True)
    words = words[counts > 1]  # a word seen once links no two sentences
    if not len(words):
        return words, np.ones((1, 1), np.float32)
    by_word, weights = _sample(*_documents(uses, _numbering(words, vocabulary_size)), len(words), most, seed % 2**32)
    sizes = by_word.sum(axis=0)
    alive = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    probabilities = (by_word[:, alive] + _ETA) / (sizes[alive] + len(words) * _ETA)
    return words, np.vstack([probabilities, weights[alive]]).astype(np.float32)


def top_topics(uses: Uses, vocabulary_size: int, words: Ids, topics: Floats) -> Labels:
    return _fold_in(*_documents(uses, _numbering(words, vocabulary_size)), topics)


def _numbering(words: Ids, vocabulary_size: int) -> Ids:
    numbers = np.full(vocabulary_size, -1, np.int32)
    numbers[words] = np.arange(len(words))
    return numbers


@compiled_sums
def _documents(uses: Uses, numbers: Ids) -> tuple[Ids, Positions]:
    """For each use, the numbers of its sentence's other words that have one; and where each use's begin."""
    tokens, positions = uses
    found, starts = [np.int32(n) for n in range(0)], np.zeros(len(positions) + 1, np.intp)
    for use, position in enumerate(positions):
        start, stop = sentence_around(tokens, position, SENTENCE_REACH)
        for i in range(start, stop):
            if tokens[i] != tokens[position] and numbers[tokens[i]] >= 0:
                found.append(np.int32(numbers[tokens[i]]))
        starts[use + 1] = len(found)
    return np.array(found, np.int32), starts


@compiled_sums
def _seat_documents(tokens: Ids, starts: Positions, by_word: Floats, sizes: Floats) -> Labels:
    """A start with one topic a document, which fills the counts.

    Moved word by word, a document hardly ever leaves its topic, and twin topics would never merge.
    """
    words, most = by_word.shape
    topics, seated = np.random.randint(0, most, len(starts) - 1), np.zeros(most)
    seen, chances = np.zeros(words, np.float32), np.empty(most)
    for sweep in range(_DOCUMENT_SWEEPS + 1):
        for document in range(len(topics)):
            own = tokens[starts[document] : starts[document + 1]]
            if sweep:
                _seat(own, topics[document], -1, by_word, sizes, seated)
                chances[:] = seated + _GAMMA / most
                for i, word in enumerate(own):
                    for k in range(most):
                        chances[k] *= (by_word[word, k] + seen[word] + _ETA) / (sizes[k] + i + words * _ETA)
                    seen[word] += 1
                    if i % 16 == 15:  # against underflow
                        chances /= chances.max()
                seen[own] = 0
                topics[document] = np.searchsorted(np.cumsum(chances)[:-1], np.random.random() * chances.sum())
            _seat(own, topics[document], 1, by_word, sizes, seated)
    return topics


@compiled_sums
def _seat(own: Ids, topic: int, sign: int, by_word: Floats, sizes: Floats, seated: NDArray[np.float64]) -> None:
    for word in own:
        by_word[word, topic] += sign
    sizes[topic] += sign * len(own)
    seated[topic] += sign


@compiled_sums
def _sample(tokens: Ids, starts: Positions, words: int, most: int, seed: int) -> tuple[Floats, NDArray[np.float64]]:
    """The counts of words by topics, and the topics' weights."""
    np.random.seed(seed)
    by_word, sizes = np.zeros((words, most), np.float32), np.zeros(most, np.float32)
    topic_of = np.repeat(_seat_documents(tokens, starts, by_word, sizes), np.diff(starts))
    weights, smoothing = sizes.astype(np.float64) / len(tokens), np.float32(words * _ETA)
    in_document, chances = np.zeros(most, np.float32), np.empty(most, np.float32)
    for _ in range(_SWEEPS):
        prior, tables = (_ALPHA * weights).astype(np.float32), np.zeros(most)
        for document in range(len(starts) - 1):
            span = range(starts[document], starts[document + 1])
            for i in span:
                in_document[topic_of[i]] += 1
            for i in span:
                word, topic = tokens[i], topic_of[i]
                in_document[topic] -= 1
                by_word[word, topic] -= 1
                sizes[topic] -= 1
                total = np.float32(0)
                for k in range(most):
                    chances[k] = (
                        (in_document[k] + prior[k]) * (by_word[word, k] + np.float32(_ETA)) / (sizes[k] + smoothing)
                    )
                    total += chances[k]
                draw, topic = np.float32(np.random.random()) * total - chances[0], 0
                while draw > 0 and topic < most - 1:
                    topic += 1
                    draw -= chances[topic]
                topic_of[i] = topic
                in_document[topic] += 1
                by_word[word, topic] += 1
                sizes[topic] += 1
            # The number of tables that serve each topic (Teh et al. 2006), which the weights follow.
            for i in span:
                topic = topic_of[i]
                in_document[topic] -= 1
                tables[topic] += np.random.random() * (prior[topic] + in_document[topic]) <= prior[topic]
        for k in range(most):
            weights[k] = np.random.gamma(_GAMMA / most + tables[k], 1.0)
        weights /= weights.sum()
    return by_word, weights


@compiled_sums
def _fold_in(tokens: Ids, starts: Positions, topics: Floats) -> Labels:
    """Each document's largest topic, by expectation maximisation with the topics fixed."""
    weights = topics[-1]
    labels = np.zeros(len(starts) - 1, np.int64)
    mixture, expected = np.empty(len(weights)), np.empty(len(weights))
    for document in range(len(labels) if len(weights) > 1 else 0):
        mixture[:] = weights
        for _ in range(_FOLD_IN_ROUNDS):
            for k in range(len(weights)):
                expected[k] = _ALPHA * weights[k]
            for word in tokens[starts[document] : starts[document + 1]]:
                total = 0.0
                for k in range(len(weights)):
                    total += mixture[k] * topics[word, k]
                for k in range(len(weights)):
                    expected[k] += mixture[k] * topics[word, k] / total
            mixture, expected = expected, mixture
        labels[document] = mixture.argmax()
    return labels
