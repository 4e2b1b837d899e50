"""A corpus with known senses: each sentence is about one topic, and some verbs occur in two."""

import random

from corpora import conllu_line

TOPICS = 8
# German particle verbs, each with the share of its uses in which it keeps its base verb's topic.
KEEPS = {"ankochen": 1.0, "abmalen": 0.8, "aufreiten": 0.6, "ausnähen": 0.4, "einsingen": 0.2, "zubauen": 0.0}
BASES = ["kochen", "malen", "reiten", "nähen", "singen", "bauen"]
SKIPGRAM = {"dimensions": 32, "epochs": 3, "subsample": 0, "negatives": 5, "window": 5, "threads": 1}


def noun(topic, number):
    return f"Ding{'abcdefgh'[topic]}{number}"


def topic_of(text):
    return text.partition("Ding")[2][0]


def planted_corpus(sentences=5000, seed=0):
    """`wenden` is about topic 0 or 1; `verb{t}a` and `verb{t}b` are about topic t alone."""
    draw, lines = random.Random(seed), []
    for _ in range(sentences):
        kind, topic = draw.random(), draw.randrange(TOPICS)
        verb = f"verb{topic}{draw.choice('ab')}"
        if kind < 0.1:
            verb, topic = "wenden", draw.randrange(2)
        elif kind < 0.4:
            topic = draw.randrange(len(BASES))
            verb = draw.choice([BASES[topic], list(KEEPS)[topic]])
            topic = topic if draw.random() < KEEPS.get(verb, 1) else TOPICS - 1
        tokens = [(noun(topic, draw.randrange(15)), "NOUN") for _ in range(6)] + [("der", "DET"), (".", "PUNCT")]
        tokens.insert(3, (verb, "VERB"))
        lines += [conllu_line(n, word, word, tag) for n, (word, tag) in enumerate(tokens, 1)] + ["\n"]
    return "".join(lines)
