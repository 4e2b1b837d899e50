"""Plain Python readers. They do less than a scan: they count and keep a reservoir, but neither hash nor write."""

import gzip
import random
from collections import Counter, defaultdict
from os import cpu_count
from pathlib import Path

PENN_VERBS = {"VB", "VBD", "VBG", "VBN", "VBP", "VBZ", "MD"}


class Reservoirs:
    def __init__(self, targets: list[str]) -> None:
        self.targets = set(targets)
        self.counts: Counter[str] = Counter()
        self.kept: dict[str, dict[int, tuple[str, int]]] = defaultdict(dict)

    def add(self, words: list[str], hits: list[tuple[str, int]]) -> None:
        for lemma, position in hits:
            seen = self.counts[lemma] = self.counts[lemma] + 1
            slot = seen - 1 if seen <= 100 else int(random.random() * seen)
            if slot < 100:
                self.kept[lemma][slot] = (" ".join(words), position)


def vertical_loop(path: Path, found: Reservoirs) -> None:
    words, hits = [], []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            if line[0] != "<":
                fields = line.split("\t")
                if fields[1] in PENN_VERBS and (lemma := fields[2].lower()) in found.targets:
                    hits.append((lemma, len(words)))
                words.append(fields[0])
            elif line.startswith("</s"):
                found.add(words, hits)
                words, hits = [], []


def conllu_loop(texts: Path, found: Reservoirs) -> None:
    for path in texts.rglob("*.conllu.gz") if texts.is_dir() else [texts]:
        words, hits = [], []
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                fields = line.split("\t")
                if fields[0].isdigit():
                    if fields[3] in ("VERB", "AUX") and (lemma := fields[2].lower()) in found.targets:
                        hits.append((lemma, len(words)))
                    words.append(fields[1])
                elif line == "\n":
                    found.add(words, hits)
                    words, hits = [], []


def lxml_loop(folder: Path, found: Reservoirs) -> None:
    from lxml import etree

    for path in folder.iterdir():
        for _, sentence in etree.iterparse(path, tag="s"):
            words, hits = [], []
            for token in sentence.iter("w", "c"):
                if token.get("pos") == "VERB" and (lemma := token.get("hw")) in found.targets:
                    hits.append((lemma, len(words)))
                words.append(token.text)
            found.add(words, hits)
            sentence.clear()


def nltk_loop(folder: Path, found: Reservoirs) -> None:
    import nltk
    from nltk.corpus.reader import BNCCorpusReader

    nltk.data.path.append(str(folder))
    for sentence in BNCCorpusReader(str(folder), r".*\.xml").tagged_sents(stem=True):
        hits = [(lemma, n) for n, (lemma, tag) in enumerate(sentence) if tag == "VERB" and lemma in found.targets]
        found.add([lemma for lemma, _ in sentence], hits)


def spacy_loop(path: Path, found: Reservoirs) -> None:
    import spacy

    nlp = spacy.load("en_core_web_sm", exclude=["ner", "parser"])
    nlp.enable_pipe("senter")
    for doc in nlp.pipe(path.read_text().splitlines(), batch_size=256, n_process=cpu_count()):
        hits = [(t.lemma_, t.i) for t in doc if t.pos_ in ("VERB", "AUX") and t.lemma_ in found.targets]
        found.add([token.text for token in doc], hits)
