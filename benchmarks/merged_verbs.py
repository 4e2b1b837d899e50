"""Merges unrelated verbs in pairs under one name, and gives each model's purity at parting them.

    python benchmarks/merged_verbs.py CONFIG OUTPUT [KEY=VALUE ...]

The config names a folder of *.conllu.gz and a class file. Verbs of about equal frequency from different
classes are paired. Every second pair is for choosing settings; the others are reported.
"""

import gzip
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from polyspark.config.file import load_config
from polyspark.config.settings import Config
from polyspark.evaluation.gold.classes import read_classes
from polyspark.pipeline.stages import run_pipeline
from polyspark.run import Run

PAIRS, MOST_USES = 20, 1500


def choose_pairs(config: Config) -> list[tuple[str, str]]:
    classes = read_classes(config.evaluate.classes[0]).classes
    counts = run_pipeline(config, "sample").sample.counts
    verbs = [verb for verb in sorted(counts, key=counts.get, reverse=True) if counts[verb] <= MOST_USES]
    verbs = [verb for verb in verbs if any(verb in members for members in classes)]
    pairs = zip(verbs[::2], verbs[1::2], strict=False)
    return [pair for pair in pairs if not any(set(pair) <= set(members) for members in classes)][:PAIRS]


def write_merged(source: Path, folder: Path, pairs: list[tuple[str, str]]) -> None:
    """The form becomes the true lemma, which a model of lemmas never sees."""
    names = {verb: "+".join(pair) for pair in pairs for verb in pair}
    token = re.compile(rf"(?m)^(\d+)\t[^\t]*\t({'|'.join(names)})\tVERB\t")
    folder.mkdir(parents=True)
    for number, file in enumerate(sorted(source.rglob("*.conllu.gz"))):
        text = gzip.decompress(file.read_bytes()).decode()
        text = token.sub(lambda m: f"{m[1]}\t{m[2]}\t{names[m[2]]}\tVERB\t", text)
        (folder / f"{number}.conllu").write_text(text, "utf-8")


def true_verbs(run: Run, lemma: str) -> list[bool]:
    first = lemma.partition("+")[0]
    return [row["text"][row["start"] : row["end"]] == first for row in run.contexts(lemma).to_pylist()]


def purity(senses: list[str], verbs: list[bool]) -> float:
    together = Counter(zip(senses, verbs, strict=True))
    return sum(max(together[sense, verb] for verb in set(verbs)) for sense in set(senses)) / len(verbs)


def main(config_file: str, output: Path, overrides: list[str]) -> None:
    config = load_config(config_file, [*overrides, f"output={output / 'counts'}"])
    pairs = choose_pairs(config)
    if not (output / "text").exists():
        write_merged(Path(config.corpora[0].path), output / "text", pairs)
    names = ["+".join(pair) for pair in pairs]
    changes = [f"output={output / 'run'}", f"corpora.0.path={output / 'text'}", f"targets.words={names}", "evaluate={}"]
    run = run_pipeline(load_config(config_file, [*overrides, *changes]), "induce")

    random = np.random.default_rng(0)
    for half, lemmas in [("for choosing settings", names[::2]), ("reported", names[1::2])]:
        print(f"{half}: {', '.join(lemmas)}")
        for model in config.models:
            rows = []
            for lemma in lemmas:
                senses, verbs = run.assignments(model, lemma=lemma)["sense_id"].to_pylist(), true_verbs(run, lemma)
                rows.append((purity(senses, verbs), purity(senses, list(random.permutation(verbs))), len(set(senses))))
            print("  {:14} purity {:.2f}, by chance {:.2f}, {:.1f} senses".format(model, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
