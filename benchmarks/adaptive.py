"""`adaptive` beside the controls, on the dev or the test half of the words.

python benchmarks/adaptive.py classes dev|test RUN GOLD_CLASSES SIMVERB
python benchmarks/adaptive.py senses dev|test TAGGED_CONLLU OUTPUT [KEY=VALUE ...]
python benchmarks/adaptive.py dwug dev|test|all DWUG_TSV OUTPUT [KEY=VALUE ...]

All verbs are put in classes, and only the half's are scored. Settings are chosen on the dev half alone. The package's
weights have seen the test half, so give adaptive.weights=training/held-out/en-bert-base-uncased.safetensors.
"""

import csv
import gzip
import hashlib
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyspark import open_run
from polyspark.classes.forming import space_of
from polyspark.config.file import build_config
from polyspark.config.settings import PairTable
from polyspark.evaluation.class_scores import control_clusters, verb_clusters
from polyspark.evaluation.comparison import compare_clusterings
from polyspark.evaluation.gold.classes import read_classes
from polyspark.evaluation.gold.pairs import RatedPairs, read_pairs
from polyspark.evaluation.gold.sets import read_gold_sets
from polyspark.evaluation.metrics import membership, scores
from polyspark.evaluation.tasks.senses import agreement
from polyspark.evaluation.tasks.similarity import predict_similarities, score_similarities
from polyspark.pipeline.stages import run_pipeline
from polyspark.senses.lexicon import Lexicon

SEEDS = range(5)


def in_half(lemma: str, half: str) -> bool:
    return half == "all" or hashlib.md5(lemma.encode()).digest()[0] % 2 == {"dev": 0, "test": 1}[half]


def classes(half: str, location: str, gold_file: str, simverb: str) -> None:
    run, gold, pairs = open_run(location), read_classes(gold_file), read_pairs(PairTable(path=simverb), "SimVerb")
    pairs = RatedPairs("", tuple(p for p in pairs.pairs if in_half(p[0], half) and in_half(p[1], half)), None)
    verbs = [verb for verb in gold.words if verb in run.sample.verbs]
    rows, k, found = [in_half(verb, half) for verb in verbs], len(gold.classes), {}
    truth = membership(verbs, gold.classes)[rows]
    for model in run.manifest.settings["models"]:
        lexicon = Lexicon(run.folder, run.inventory(model))
        space = space_of(lexicon, verbs, seed=0)
        clusters = [verb_clusters(space, k, seed) for seed in SEEDS]
        found[model] = [each[rows] for each in clusters]
        found[f"{model}'s control"] = [control_clusters(space, clusters[seed], k, seed)[rows] for seed in SEEDS]
        rhos = score_similarities(pairs, predict_similarities(lexicon, pairs), None, seed=0)
        print(f"{model}: {len(lexicon.vectors) / len(verbs):.1f} senses a verb; would choose k = {space.natural_k()}")
        print(f"  {len(pairs.pairs)} pairs:", *(f"{rho.metric} {rho.mean:.3f}" for rho in rhos))
    for name, by_seed in found.items():
        measured = [scores(each, truth) for each in by_seed]
        columns = {metric: [each[metric] for each in measured] for metric in measured[0]}
        print(name, *(f"{metric} {np.mean(v):.3f} ±{np.std(v, ddof=1):.3f}" for metric, v in columns.items()))
    for a, b in [("adaptive", other) for other in found if other != "adaptive"]:
        for metric, c in compare_clusterings(found[a], found[b], truth, seed=0).items():
            print(f"{a} over {b}, {metric}: {c.gain:+.3f} ({c.gain_low:+.3f} to {c.gain_high:+.3f})")


class Word(NamedTuple):
    """A word's sampled uses, with a value for each in each field."""

    gold: np.ndarray
    senses: np.ndarray
    forms: np.ndarray
    confidence: np.ndarray


def induced_words(settings: dict[str, Any], half: str, overrides: tuple[str, ...]) -> list[Word]:
    """Each word's senses are induced by themselves, so the other half need not be."""
    [gold] = read_gold_sets(build_config(settings, overrides)).tasks["senses"].golds
    targets = settings.get("targets", {}) | {"words": [word for word in gold.words if in_half(word, half)]}
    if not targets["words"]:
        return []
    run = run_pipeline(build_config(settings | {"targets": targets}, overrides), "induce")
    tags = dict(zip(*(gold.uses[name].to_pylist() for name in ("context_id", "gold")), strict=True))
    words = []
    for lemma in run.sample.verbs:
        pairs = zip(run.contexts(lemma).to_pylist(), run.assignments(lemma=lemma).to_pylist(), strict=True)
        rows = [
            (
                tags[use["context_id"]],
                found["sense_id"],
                use["text"][use["start"] : use["end"]].lower(),
                found["confidence"],
            )
            for use, found in pairs
            if use["context_id"] in tags
        ]
        words.append(Word(*map(np.array, zip(*rows, strict=True))))
    return words


def report(words: list[Word]) -> None:
    several = [word for word in words if len(set(word.gold)) > 1]
    scored = np.array([agreement(word.gold, word.senses) for word in several])
    with_form = [agreement(word.forms, word.senses).ari for word in several if len(set(word.forms)) > 1]
    error = scored[:, 0].std(ddof=1) / np.sqrt(len(several))
    print(f"{len(several)} words with several gold senses: ARI {scored[:, 0].mean():.3f} (standard error {error:.3f}),")
    print(f"  B-Cubed {scored[:, 1].mean():.3f}, ARI with form {np.mean(with_form):.3f},")
    print(f"  {np.mean([len(set(word.senses)) for word in several]):.1f} senses each")
    whole = [np.unique_counts(w.senses).counts.max() / len(w.senses) for w in words if len(set(w.gold)) == 1]
    if whole:
        print(f"{len(whole)} words with one: {np.mean(whole):.1%} of the uses are in the largest sense")

    confidence = np.concatenate([word.confidence for word in several])
    if confidence[0] is not None:
        wrong = np.concatenate([disagrees(word) for word in several])[np.argsort(confidence)]
        least, rest = wrong[: len(wrong) // 10].mean(), wrong[len(wrong) // 10 :].mean()
        print(f"Against their sense's majority: {least:.1%} of the least confident tenth, {rest:.1%} of the rest")
        print(f"  ({least / rest:.2f} times); confidence and agreement by fifths:")
        fifths = zip(np.array_split(np.sort(confidence), 5), np.array_split(wrong, 5), strict=True)
        print(" ", ", ".join(f"{said.mean():.2f} {1 - found.mean():.2f}" for said, found in fifths))


def disagrees(word: Word) -> np.ndarray:
    """Return whether each use has another gold sense than most uses of its induced sense."""
    wrong = np.zeros(len(word.gold), bool)
    for sense in set(word.senses):
        members = word.senses == sense
        labels, counts = np.unique_counts(word.gold[members])
        wrong[members] = word.gold[members] != labels[counts.argmax()]
    return wrong


def senses(half: str, corpus: str, output: str, *overrides: str) -> None:
    settings = {"output": output, "corpora": {"path": corpus, "format": "conllu"}}
    report(induced_words(settings | {"evaluate": {"senses": {"path": corpus, "min_uses": 60}}}, half, overrides))


def dwug(half: str, table: str, output: str, *overrides: str) -> None:
    """All of a word's uses are sampled, in a run for each part of speech."""
    with gzip.open(table, "rt", encoding="utf-8") as lines:
        uses = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    corpus = Path(output, "dwug.conllu")
    if not corpus.exists():
        corpus.parent.mkdir(parents=True, exist_ok=True)
        corpus.write_text("".join(map(as_conllu, uses)), "utf-8")
    words = []
    for pos in sorted({use["pos"] for use in uses}):
        settings = {"output": f"{output}/{pos}", "corpora": {"path": str(corpus), "format": "conllu"}}
        settings |= {"targets": {"pos": pos}, "sample": {"per_target": 200}, "evaluate": {"senses": str(corpus)}}
        words += induced_words(settings, half, overrides)
    report(words)


def as_conllu(use: dict[str, str]) -> str:
    """Return a use as a sentence that is split at its spaces and around the word, which alone has a lemma."""
    text, start, end = use["text"], int(use["start"]), int(use["end"])
    before, after = (list(re.finditer(r"\S+", side)) for side in (text[:start], text[end:]))
    spans = [word.span() for word in before] + [(start, end)] + [(end + w.start(), end + w.end()) for w in after]
    lines = []
    for number, (left, right) in enumerate(spans, 1):
        lemma, tag, misc = "_", "X", ["SpaceAfter=No"] if text[right : right + 1].strip() else []
        if left == start:
            lemma, tag, misc = use["lemma"], use["pos"].upper(), [*misc, f"Sense={use['sense']}"]
        lines.append(f"{number}\t{text[left:right]}\t{lemma}\t{tag}\t_\t_\t_\t_\t_\t{'|'.join(misc) or '_'}\n")
    return "".join(lines) + "\n"


if __name__ == "__main__":
    {"classes": classes, "senses": senses, "dwug": dwug}[sys.argv[1]](*sys.argv[2:])
