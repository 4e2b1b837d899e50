"""A hierarchical Dirichlet process over one verb's sentences, as in Lau et al. 2012: a topic is a sense.

Gibbs sampling in the weak limit, which holds the cap on senses: of `most` topics, those that the data
do not need die out. A document is the sentence of one use, and `k` numbers the topics.
"""

import numpy as np
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels
from polyspark.compute.compiling import compiled_sums
from polyspark.models.index.uses import SENTENCE_REACH, Floats, Ids, Positions, Uses, sentence_around

_GAMMA = 0.1  # how readily the target takes on another topic
_ALPHA = 1.0  # how readily one document does
_ETA = 0.5  # the prior count of each word in each topic
_DOCUMENT_SWEEPS = 40  # which move whole documents
_SWEEPS = 40  # which move single words
_FOLD_IN_ROUNDS = 10

Doubles = NDArray[np.float64]


def fit_topics(uses: Uses, vocabulary_size: int, most: int, seed: int) -> tuple[Ids, Floats]:
    """Return the words that count, and a matrix of their probabilities in each of up to `most` topics.

    The matrix has a column for each topic, the largest first. A last row holds the topics' weights.
    """
    all_tokens, _ = _documents(uses, np.arange(vocabulary_size, dtype=np.int32))
    words, counts = np.unique(all_tokens, return_counts=True)
    words = words[counts > 1]  # a word seen once links no two sentences
    if not len(words):
        return words, np.ones((1, 1), np.float32)
    tokens, starts = _documents(uses, _numbering(words, vocabulary_size))
    by_word, weights = _sample(tokens, starts, len(words), most, seed % 2**32)
    sizes = by_word.sum(axis=0)
    alive = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    probabilities = (by_word[:, alive] + _ETA) / (sizes[alive] + len(words) * _ETA)
    return words, np.vstack([probabilities, weights[alive]]).astype(np.float32)


def top_topics(uses: Uses, vocabulary_size: int, words: Ids, topics: Floats) -> Labels:
    """Return the largest topic in each use's sentence, given the words and topics from `fit_topics`."""
    tokens, starts = _documents(uses, _numbering(words, vocabulary_size))
    return _fold_in(tokens, starts, topics)


def _numbering(words: Ids, vocabulary_size: int) -> Ids:
    """Return for each word of the vocabulary its number among `words`, or -1."""
    numbers = np.full(vocabulary_size, -1, np.int32)
    numbers[words] = np.arange(len(words))
    return numbers


@compiled_sums
def _documents(uses: Uses, numbers: Ids) -> tuple[Ids, Positions]:
    """Return the uses' documents end to end, and where each starts, and then where the last one ends.

    A use's document is the numbers of its sentence's words, without the target and the words that have no number.
    """
    tokens, positions = uses
    found = [np.int32(n) for n in range(0)]  # an empty list whose type numba can tell
    starts = np.zeros(len(positions) + 1, np.intp)
    for use, position in enumerate(positions):
        start, stop = sentence_around(tokens, position, SENTENCE_REACH)
        for i in range(start, stop):
            if tokens[i] != tokens[position] and numbers[tokens[i]] >= 0:
                found.append(np.int32(numbers[tokens[i]]))
        starts[use + 1] = len(found)
    return np.array(found, np.int32), starts


@compiled_sums
def _sample_document_topics(tokens: Ids, starts: Positions, by_word: Floats, sizes: Floats) -> Labels:
    """Return one topic for each whole document, and fill the counts of words by topics and the topics' sizes.

    This is where `_sample` starts. Moved word by word, a document hardly ever leaves its topic, and twin topics would
    never merge.
    """
    words, most = by_word.shape
    topics = np.random.randint(0, most, len(starts) - 1)
    documents_in = np.zeros(most)  # each topic
    seen = np.zeros(words, np.float32)  # how often each word has come so far in the document
    chances = np.empty(most)
    for sweep in range(_DOCUMENT_SWEEPS + 1):
        for document in range(len(topics)):
            own = tokens[starts[document] : starts[document + 1]]
            if sweep > 0:  # the first only counts each document in its random topic
                _count_document(own, topics[document], -1, by_word, sizes, documents_in)
                chances[:] = documents_in + _GAMMA / most
                for i, word in enumerate(own):
                    for k in range(most):
                        chances[k] *= (by_word[word, k] + seen[word] + _ETA) / (sizes[k] + i + words * _ETA)
                    seen[word] += 1
                    if i % 16 == 15:  # against underflow
                        chances /= chances.max()
                seen[own] = 0
                topics[document] = np.searchsorted(np.cumsum(chances)[:-1], np.random.random() * chances.sum())
            _count_document(own, topics[document], 1, by_word, sizes, documents_in)
    return topics


@compiled_sums
def _count_document(own: Ids, topic: int, sign: int, by_word: Floats, sizes: Floats, documents_in: Doubles) -> None:
    """Add a document's words to a topic's counts or, with a sign of -1, take them out."""
    for word in own:
        by_word[word, topic] += sign
    sizes[topic] += sign * len(own)
    documents_in[topic] += sign


@compiled_sums
def _sample(tokens: Ids, starts: Positions, words: int, most: int, seed: int) -> tuple[Floats, Doubles]:
    """Sample a topic for each token, and return the counts of words by topics and the topics' weights."""
    np.random.seed(seed)
    by_word = np.zeros((words, most), np.float32)
    sizes = np.zeros(most, np.float32)  # of the topics, in tokens
    topic_of = np.repeat(_sample_document_topics(tokens, starts, by_word, sizes), np.diff(starts))
    weights = sizes.astype(np.float64) / len(tokens)
    smoothing = np.float32(words * _ETA)
    in_document = np.zeros(most, np.float32)  # the tokens of each topic; all zero between documents
    chances = np.empty(most, np.float32)
    for _ in range(_SWEEPS):
        prior = (_ALPHA * weights).astype(np.float32)
        tables = np.zeros(most)
        for document in range(len(starts) - 1):
            span = range(starts[document], starts[document + 1])
            for i in span:
                in_document[topic_of[i]] += 1

            # Take each token out of the counts, draw its topic given all the others, and count it again.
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
                draw = np.float32(np.random.random()) * total - chances[0]
                topic = 0
                while draw > 0 and topic < most - 1:
                    topic += 1
                    draw -= chances[topic]
                topic_of[i] = topic
                in_document[topic] += 1
                by_word[word, topic] += 1
                sizes[topic] += 1

            # Draw the number of tables that serve each topic (Teh et al. 2006), which the weights follow.
            for i in span:
                topic = topic_of[i]
                in_document[topic] -= 1
                opens_table = np.random.random() * (prior[topic] + in_document[topic]) <= prior[topic]
                tables[topic] += opens_table

        # Draw the weights from their Dirichlet distribution.
        for k in range(most):
            weights[k] = np.random.gamma(_GAMMA / most + tables[k], 1.0)
        weights /= weights.sum()
    return by_word, weights


@compiled_sums
def _fold_in(tokens: Ids, starts: Positions, topics: Floats) -> Labels:
    """Return each document's largest topic, by expectation maximisation with the topics fixed."""
    weights = topics[-1]
    labels = np.zeros(len(starts) - 1, np.int64)
    if len(weights) <= 1:
        return labels
    mixture = np.empty(len(weights))  # of the topics in the document
    expected = np.empty(len(weights))  # the next round's
    for document in range(len(labels)):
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
