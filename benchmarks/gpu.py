"""One GPU actor: its encoder beside length-sorted transformers, and its k-means beside its encoder.

taskset -c 0-3 python benchmarks/gpu.py CONTEXTS [--random-weights] [--contexts 50000] [--layer 8] [--rounds 5]
    [--only tokenising|encoding|clustering]

CONTEXTS is a Parquet file or folder with the columns text, start and end, such as `open_run(RUN).contexts()` gives.
Every round starts with an empty memo of words.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import transformers
from joblib import cpu_count
from tokenizers import Tokenizer

from polyspark.config.file import build_config
from polyspark.encoding.encoder import _CHUNK_CHARACTERS, Encoder
from polyspark.encoding.pieces import split_into_pieces
from polyspark.encoding.word_memo import WordMemo
from polyspark.models.base import Verb
from polyspark.models.table import model_named
from polyspark.store.shards import to_column

from peers.encoders import BASE, Spans, by_transformers, sorted_batches

WIDTH = 768
BATCH_SIZES = (128, 512, 1024, 2048)
TASK = 2000
REFERENCE = "transformers float32"


def median_seconds(
    rivals: dict[str, Callable[[], object]], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """In turns, so that a busy moment on the machine hits the rivals alike."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, work in rivals.items():
            started = clock()
            work()
            seconds[name].append(clock() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}


def draw_contexts(contexts: pa.Table, count: int, tokenizer: Any) -> tuple[list[str], Spans]:
    drawn = contexts.select(["text", "start", "end"]).take(np.random.default_rng(0).permutation(len(contexts))[:count])
    lengths = np.array([len(ids) for ids in tokenizer(drawn["text"].to_pylist())["input_ids"]])
    rows = drawn.filter(lengths <= 512).to_pylist()
    print(f"{len(rows)} contexts of {lengths[lengths <= 512].mean():.1f} pieces")
    return [row["text"] for row in rows], [(row["start"], row["end"]) for row in rows]


def by_polyspark(encoder: Encoder, texts: list[str], spans: Spans, layer: int, *, cold: bool = True) -> torch.Tensor:
    if cold and isinstance(encoder._tokenizer, WordMemo):  # or a round would profit from the words of the last one
        encoder._tokenizer.forget()
    return torch.from_numpy(encoder.encode(texts, spans, [layer], threads=cpu_count()).layers[layer])


def compare(rivals: dict[str, Callable[[], torch.Tensor]], rounds: int) -> None:
    """The first rival is polyspark, and one of the others is the `REFERENCE`."""
    vectors: dict[str, torch.Tensor] = {}
    seconds = median_seconds({name: lambda n=name: vectors.update({n: rivals[n]()}) for name in rivals}, rounds)
    ours = next(iter(seconds.values()))
    for name, taken in seconds.items():
        cosines = torch.cosine_similarity(vectors[name], vectors[REFERENCE])
        print(
            f"{name:44} {len(cosines) / taken:9.1f} contexts/s; polyspark is {taken / ours:4.1f}x; "
            f"cosine to float32 {cosines.mean():.6f}, least {cosines.min():.6f}"
        )


def time_tokenising(tokenizer: Tokenizer, texts: list[str], spans: Spans, rounds: int) -> None:
    def in_tasks(memo: bool) -> None:
        splitter = WordMemo(tokenizer) if memo else tokenizer
        for n in range(0, len(texts), TASK):
            list(split_into_pieces(splitter, texts[n : n + TASK], spans[n : n + TASK], 512, _CHUNK_CHARACTERS["cuda"]))

    rivals = {"with the memo": partial(in_tasks, True), "without": partial(in_tasks, False)}
    for name, seconds in median_seconds(rivals, rounds, time.process_time).items():
        print(f"from texts to pieces, {name:22} {seconds / len(texts) * 1e6:9.1f} µs of CPU a context")


def time_encoding(name: str, texts: list[str], spans: Spans, layer: int, rounds: int) -> None:
    tokenizer, encoder = transformers.AutoTokenizer.from_pretrained(name), Encoder(name, depth=layer, device="cuda")

    def in_tasks(size: int, always_cold: bool) -> None:
        for n in range(0, len(texts), size):
            by_polyspark(encoder, texts[n : n + size], spans[n : n + size], layer, cold=always_cold or n == 0)

    def theirs(dtype: torch.dtype, batch_size: int, **config: int) -> partial[torch.Tensor]:
        model = transformers.AutoModel.from_pretrained(name, dtype=dtype, **config).cuda()
        return partial(sorted_batches, tokenizer, by_transformers(model, [layer]), texts, spans, batch_size, "cuda")

    rivals = {f"polyspark ({encoder.precision})": partial(by_polyspark, encoder, texts, spans, layer)}
    rivals |= {f"transformers float16, batches of {size}": theirs(torch.half, size) for size in BATCH_SIZES}
    rivals[f"the same, 512, cut at layer {layer}"] = theirs(torch.half, 512, num_hidden_layers=layer)
    rivals[REFERENCE] = theirs(torch.float32, 512)
    compare(rivals, rounds)
    tasks = {f"polyspark, tasks of {size}": partial(in_tasks, size, False) for size in (TASK, 10_000)}
    tasks[f"the same, {TASK}, each with an empty memo"] = partial(in_tasks, TASK, True)
    for task, seconds in median_seconds(tasks, rounds).items():
        print(f"{task:44} {len(texts) / seconds:9.1f} contexts/s")


def time_clustering(contexts: int, size: int, k: int, rounds: int) -> None:
    # Noise whose variance falls off as that of BERT's vectors does. Having no clusters, it is slow to converge.
    spread = (np.arange(WIDTH, dtype=np.float32) + 10) ** -0.5
    noise = np.random.default_rng(0).standard_normal((max(1, contexts // size), size, WIDTH), np.float32)
    verbs = [
        Verb(f"verb{n}", None, pa.table({"vector": to_column(vectors)})) for n, vectors in enumerate(noise * spread)
    ]
    labels = {}

    def induce(where: str) -> None:
        unused = {"output": "none", "corpora": {"path": "none", "format": "conllu"}, "targets": {"min_count": 1}}
        device = "auto" if where == "GPU" else "cpu"
        model = model_named("mpro", build_config(unused | {"mpro": {"k": k}, "encoder": {"device": device}}))
        labels[where] = [senses.labels for senses in model.induce(verbs, cpu_count())]

    seconds = median_seconds({where: partial(induce, where) for where in ("GPU", "CPU")}, rounds)
    rates = ", ".join(f"{where} {len(verbs) * size / taken:.0f}" for where, taken in seconds.items())
    print(f"k-means, {size} a verb, k = {k}: {rates} contexts/s; same senses: {np.array_equal(*labels.values())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", metavar="CONTEXTS")
    parser.add_argument("--model", default=BASE)
    parser.add_argument("--random-weights", action="store_true", help="needs only the model's config and tokenizer")
    parser.add_argument("--only", choices=["tokenising", "encoding", "clustering"], help="the first needs no GPU")
    for name, default in [("contexts", 50_000), ("layer", 8), ("rounds", 5)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    print(f"{torch.cuda.get_device_name() if torch.cuda.is_available() else 'no GPU'}, {cpu_count()} cores")
    print(f"torch {torch.__version__}, transformers {transformers.__version__}")
    if options.only != "clustering":
        tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
        texts, spans = draw_contexts(pq.read_table(options.source), options.contexts, tokenizer)
        time_tokenising(tokenizer.backend_tokenizer, texts, spans, options.rounds)
    if options.only in (None, "encoding"):
        with TemporaryDirectory() as folder:
            if options.random_weights:
                config = transformers.AutoConfig.from_pretrained(options.model)
                transformers.AutoModel.from_config(config).save_pretrained(folder)
                tokenizer.save_pretrained(folder)
            model = folder if options.random_weights else options.model
            time_encoding(model, texts, spans, options.layer, options.rounds)
    if options.only in (None, "clustering"):
        for size in (100, 1000, 5000):
            for k in (6, 20):
                time_clustering(options.contexts, size, k, options.rounds)


if __name__ == "__main__":
    main()
