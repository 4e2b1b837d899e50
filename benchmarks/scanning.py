"""Scanning, and the whole sample stage with its merge, beside plain Python loops, in tokens for each CPU-second.

    python benchmarks/scanning.py FOLDER_OF_CONLLU_GZ GOLD_CLASSES

The loops do less: they count and keep a reservoir in memory, but neither hash nor write anything.
"""

import gzip
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from lxml import etree

from polyspark.config import Config
from polyspark.config_file import build_config
from polyspark.corpus.listing import list_files
from polyspark.corpus.splits import split_files
from polyspark.evaluation.gold import read_classes
from polyspark.job import Job
from polyspark.pipeline import run_pipeline
from polyspark.run import Run
from polyspark.sampling.reservoir import with_reserve
from polyspark.sampling.scan import Scanner

from convert import write_bnc, write_vertical
from side_by_side import median_seconds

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


def conllu_loop(folder: Path, found: Reservoirs) -> None:
    for path in folder.rglob("*.conllu.gz"):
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
    for path in folder.iterdir():
        for _, sentence in etree.iterparse(path, tag="s"):
            words, hits = [], []
            for token in sentence.iter("w", "c"):
                if token.get("pos") == "VERB" and (lemma := token.get("hw")) in found.targets:
                    hits.append((lemma, len(words)))
                words.append(token.text)
            found.add(words, hits)
            sentence.clear()


def compare(format: str, path: Path, loop: Callable[[Path, Reservoirs], None], gold: str, scratch: Path) -> None:
    def configure() -> Config:
        settings = {"corpora": {"path": str(path), "format": format}, "evaluate": {"classes": gold}}
        return build_config(settings | {"output": tempfile.mkdtemp(dir=scratch)})

    def ours() -> Run:
        return run_pipeline(configure(), "sample")

    def scan_only() -> None:
        config = configure()
        job = Job(config)
        job.folder.claim()
        targets = tuple(read_classes(gold).verbs)
        Scanner(job.folder, "scans", targets, config.seed, with_reserve(config.per_target), {})(
            split_files(list_files(config)[0])
        )

    def theirs() -> Reservoirs:
        found = Reservoirs(read_classes(gold).verbs)
        loop(path, found)
        return found

    sample = ours().sample  # also compiles the scanner
    rivals = {"scan": scan_only, "whole stage": ours, loop.__name__: theirs}
    seconds = median_seconds(rivals, rounds=1, clock=time.process_time)
    print(f"{format}: {sample.tokens:,} tokens")
    for name, taken in seconds.items():
        rate, ratio = sample.tokens / taken / 1e6, seconds[loop.__name__] / taken
        print(f"  {name:14} {rate:5.2f}M tokens a CPU-second, {ratio:.1f}x", flush=True)


def main(corpus: Path, gold: str) -> None:
    files = sorted(corpus.rglob("*.conllu.gz"))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_vertical(files, scratch / "corpus.xml.gz")
        compare("vertical", scratch / "corpus.xml.gz", vertical_loop, gold, scratch)
        # Writing the sample costs much the same at any size, so a longer file shows the rate that large corpora get.
        (scratch / "longer.xml.gz").write_bytes((scratch / "corpus.xml.gz").read_bytes() * 4)
        compare("vertical", scratch / "longer.xml.gz", vertical_loop, gold, scratch)
        compare("conllu", corpus, conllu_loop, gold, scratch)
        write_bnc(files, scratch / "bnc")
        compare("bnc", scratch / "bnc", lxml_loop, gold, scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
