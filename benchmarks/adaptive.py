"""`adaptive` beside `mpro` and the controls, on the dev or the test half of the verbs.

python benchmarks/adaptive.py classes dev|test RUN GOLD_CLASSES SIMVERB   # a run with adaptive and mpro
python benchmarks/adaptive.py senses dev|test SEMCOR_CONLLU OUTPUT

All verbs are clustered, and only the half's are scored. Settings are chosen on the dev half alone.
"""

import hashlib
import sys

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
from polyspark.evaluation.tasks.similarity import predict_similarities, score_similarities
from polyspark.pipeline.stages import run_pipeline
from polyspark.senses.lexicon import Lexicon

from phases import timed_run

SEEDS = range(5)


def in_half(lemma: str, half: str) -> bool:
    return hashlib.md5(lemma.encode()).digest()[0] % 2 == {"dev": 0, "test": 1}[half]


def classes(half: str, location: str, gold_file: str, simverb: str) -> None:
    run, gold, pairs = open_run(location), read_classes(gold_file), read_pairs(PairTable(path=simverb), "SimVerb")
    pairs = RatedPairs("", tuple(p for p in pairs.pairs if in_half(p[0], half) and in_half(p[1], half)), None)
    verbs = [verb for verb in gold.words if verb in run.sample.verbs]
    rows, k, found = [in_half(verb, half) for verb in verbs], len(gold.classes), {}
    truth = membership(verbs, gold.classes)[rows]
    for model in ("adaptive", "mpro"):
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
    for a, b in [("adaptive", "mpro"), ("adaptive", "adaptive's control"), ("mpro", "mpro's control")]:
        for metric, c in compare_clusterings(found[a], found[b], truth, seed=0).items():
            print(f"{a} over {b}, {metric}: {c.gain:+.3f} ({c.gain_low:+.3f} to {c.gain_high:+.3f})")


def senses(half: str, semcor: str, output: str) -> None:
    """Each verb's senses are induced by themselves, so the other half need not be."""
    settings = {"output": output, "corpora": {"path": semcor, "format": "conllu"}}
    settings["evaluate"] = {"senses": {"path": semcor, "min_uses": 30}}
    settings["targets"] = {"words": [w for w in read_gold_sets(build_config(settings)).words() if in_half(w, half)]}
    for name, changes in [
        ("adaptive", {"models": ["adaptive"]}),
        ("mpro", {"models": ["mpro"]}),
        ("k-means, k = 3", {"models": ["mpro"], "mpro": {"k": 3}}),
    ]:
        print(f"{name}: {timed_run(settings | changes, 'induce')}")
        run = run_pipeline(build_config(settings | changes))
        print(f"  {len(run.sample.verbs)} verbs, {run.sense_figures()['senses_per_verb'][0].as_py():.1f} senses each")
        for row in run.metrics().to_pylist():
            print(f"  {row['metric']} {row['mean']:.3f}; one sense {row['baseline_mean'] or 0:.3f}", flush=True)


if __name__ == "__main__":
    {"classes": classes, "senses": senses}[sys.argv[1]](*sys.argv[2:])
