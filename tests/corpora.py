"""Random corpora, written in each format, with what a reader should find in them."""

import random
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

VERBS = {"run": ["ran", "Runs"], "be": ["is", "'s"], "sauté": ["sautéed"], "jump": ["jump"], "hail": ["hailed"]}
OTHERS = ["the", "jump", "Æsir", "R&D", "<", "naïve", "日本", "🙂", ",", '"', "#", "12", "a b"]


class Token(NamedTuple):
    form: str
    lemma: str
    verb: bool
    space: bool


def generate(seed, documents=12, spaced=False):
    """{document: sentences}. Some sentences come again, in any document."""
    draw, seen, corpus = random.Random(seed), [], {}

    def token():
        space = spaced or draw.random() < 0.8
        if draw.random() < 0.25:
            lemma = draw.choice(list(VERBS))
            return Token(draw.choice(VERBS[lemma]), draw.choice([lemma, lemma.upper()]), True, space)
        word = draw.choice(OTHERS)
        return Token(word, word, False, space)

    for number in draw.sample(range(100), documents):
        sentences = corpus[f"doc{number}&"] = []
        for _ in range(draw.randint(1, 30)):
            again = seen and draw.random() < 0.3
            sentences.append(draw.choice(seen) if again else [token() for _ in range(draw.randint(1, 12))])
            seen.append(sentences[-1])
    return corpus


def occurrences(corpus):
    """(lemma, text, start, end, document) for every verb."""
    for document, sentences in corpus.items():
        for sentence in sentences:
            text, start = "".join(t.form + " " * t.space for t in sentence).rstrip(), 0
            for token in sentence:
                if token.verb:
                    yield token.lemma.lower(), text, start, start + len(token.form), document
                start += len(token.form) + token.space


def conllu_line(number, form, lemma, tag, misc="_"):
    return f"{number}\t{form}\t{lemma}\t{tag}\t_\t_\t_\t_\t_\t{misc}\n"


def conllu(*sentences):
    """From sentences such as 'She ran/run home', in which a slash marks a verb and gives its lemma."""
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(" "), 1):
            form, slash, lemma = word.partition("/")
            lines.append(conllu_line(number, form, lemma or form, "VERB" if slash else "X"))
        lines.append("\n")
    return "".join(lines)


def as_conllu(corpus):
    lines = []
    for document, sentences in corpus.items():
        lines.append(f"# newdoc id = {document}\n")
        for sentence in sentences:
            for number, t in enumerate(sentence, 1):
                misc = "_" if t.space else "Note=x|SpaceAfter=No"
                lines.append(conllu_line(number, t.form, t.lemma, "VERB" if t.verb else "NOUN", misc))
            lines.append("\n")
    return "".join(lines)


def as_vertical(corpus):
    lines = []
    for document, sentences in corpus.items():
        lines.append(f'<doc lang="en" id={quoteattr(document)}>\n')
        for sentence in sentences:
            lines.append('<s bpc="a">\n<nc>\n')
            for t in sentence:
                lines.append(f"{escape(t.form)}\t{'VBD' if t.verb else 'NN'}\t{escape(t.lemma)}\tO\n")
                lines.append("" if t.space else "<g/>\n")
            lines.append("</nc>\n</s>\n")
        lines.append("</doc>\n")
    return "".join(lines)


def as_bnc(corpus):
    lines = ['<?xml version="1.0"?>\n<corpus>']
    for document, sentences in corpus.items():
        lines.append(f"<bncDoc xml:id={quoteattr(document)}><teiHeader><title>No words</title></teiHeader><wtext>")
        for sentence in sentences:
            lines.append('<s n="1"><hi rend="it"><!-- </s> <w hw="run" pos="VERB">no</w> --><pause/>')
            for t in sentence:
                tags = f'c5="X" hw={quoteattr(t.lemma)} pos="{"VERB" if t.verb else "SUBST"}"'
                lines.append(f"<w {tags}>{escape(t.form)}{' ' * t.space}</w>")
            lines.append("</hi></s>\n")
        lines.append("</wtext></bncDoc>\n")
    return "".join([*lines, "</corpus>"])


WRITERS = {"conllu": as_conllu, "vertical": as_vertical, "bnc": as_bnc}
