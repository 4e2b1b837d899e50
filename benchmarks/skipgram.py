"""`sgns` beside gensim's corpus_file mode on the same words and cores, and the joint models beside `sgns`.

    python benchmarks/skipgram.py CONFIG [KEY=VALUE ...]

It uses the config's corpora, skip-gram settings and similarity sets; gensim keeps its own learning rate.
 Both sides are timed from a ready
vocabulary to trained vectors; polyspark's time includes writing them to disk.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec
from joblib import cpu_count
from scipy.stats import spearmanr

from polyspark.config_file import load_config
from polyspark.corpus.listing import list_files
from polyspark.engines.choice import sampling_engine
from polyspark.evaluation.gold_sets import read_gold_sets
from polyspark.evaluation.pairs import RatedPairs
from polyspark.job import Job
from polyspark.pipeline import run_pipeline
from polyspark.skipgram.index import build_index
from polyspark.skipgram.joint import CRP, NP_MSSG, PLAIN
from polyspark.skipgram.training import Trained, TrainTask, load_word_vectors
from polyspark.skipgram.uses import END
from polyspark.skipgram.vocabulary import IndexRecord, Vocabulary
from polyspark.store.fingerprint import seed_for

SEEDS = range(3)


def write_text(vocabulary: Vocabulary, index: IndexRecord, path: Path, seed: int) -> None:
    """Word ids as words, with the shards shuffled as polyspark shuffles them."""
    with path.open("w") as out:
        for number in np.random.default_rng(seed_for(seed, "text")).permutation(len(index.shards)):
            for tokens in vocabulary.pieces(index.shards[number]):
                out.write(" ".join(map(str, tokens.tolist())).replace(str(END), "\n"))


def correlation(gold: RatedPairs, vocabulary: Vocabulary, vectors: np.ndarray) -> float:
    commonest = {word.rpartition("_")[0]: number for word, number in reversed(vocabulary.ids.items())}
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    known = [(a.lower(), b.lower(), score) for a, b, score in gold.pairs if {a.lower(), b.lower()} <= commonest.keys()]
    return spearmanr([(unit[commonest[a]] @ unit[commonest[b]], score) for a, b, score in known]).statistic


def main(scratch: Path) -> None:
    config = load_config(sys.argv[1], [*sys.argv[2:], f"output={scratch / 'run'}"])
    job, settings, threads = Job(config), config.skipgram, cpu_count()
    index = build_index(
        job, lambda: sampling_engine(config), list_files(config)[0], list(run_pipeline(config, "sample").sample.verbs)
    )
    vocabulary, golds = Vocabulary(job.folder, index.vocabulary), read_gold_sets(config).similarity

    def ours(seed: int, method: int = PLAIN, novelty: float = 0) -> np.ndarray:
        TrainTask(job.folder, "t/t.json", "", index, settings, seed, threads, method, novelty, config.senses.most).run()
        return load_word_vectors(job.folder, job.folder.read_record("t/t.json", Trained).words)

    def prepare_gensim(seed: int) -> Word2Vec:
        write_text(vocabulary, index, scratch / "text", seed)
        model = Word2Vec(
            sg=1,
            vector_size=settings.dimensions,
            window=settings.window,
            negative=settings.negatives,
            epochs=settings.epochs,
            sample=settings.subsample,
            min_count=1,
            workers=threads,
            seed=seed,
        )
        model.build_vocab(corpus_file=str(scratch / "text"))
        return model

    def theirs(model: Word2Vec) -> np.ndarray:
        model.train(corpus_file=str(scratch / "text"), total_words=model.corpus_total_words, epochs=model.epochs)
        return model.wv[list(map(str, range(len(vocabulary.counts))))]

    seconds, scores = defaultdict(list), defaultdict(list)
    warm_up = index.model_copy(update={"shards": [min(index.shards, key=lambda shard: shard.size)]})
    TrainTask(job.folder, "t/t.json", "", warm_up, settings, 0, threads).run()  # compiles the kernel
    for seed in SEEDS:
        model = prepare_gensim(seed)
        rivals = {"sgns": (ours, seed), "gensim": (theirs, model)}
        if seed == SEEDS[0]:
            rivals["np-mssg"] = (ours, seed, NP_MSSG, config.senses.mssg_lambda)
            rivals["crp"] = (ours, seed, CRP, config.senses.crp_gamma)
        for name, (function, *arguments) in rivals.items():
            started = time.perf_counter()
            vectors = function(*arguments)
            seconds[name].append(time.perf_counter() - started)
            scores[name].append([correlation(gold, vocabulary, vectors) for gold in golds])

    words = int(vocabulary.counts.sum()) * settings.epochs
    print(f"{words:,} words, {len(vocabulary.counts):,} types, {threads} threads, {len(SEEDS)} seeds")
    for name, times in seconds.items():
        rhos = zip(golds, np.mean(scores[name], axis=0), np.std(scores[name], axis=0), strict=True)
        print(
            f"{name:8} {words / np.mean(times):9,.0f} words/s, {np.mean(times) / np.mean(seconds['sgns']):.2f} times "
            f"sgns's time; {', '.join(f'{gold.name} {rho:.3f} ±{sd:.3f}' for gold, rho, sd in rhos)}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
