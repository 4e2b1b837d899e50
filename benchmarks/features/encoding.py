"""From sentences to token vectors, with the model loaded."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np

from inputs import Inputs
from measure import Row, function

BERT, ROBERTA = "google-bert/bert-base-uncased", "FacebookAI/roberta-base"
FLOAT32, BFLOAT16 = "transformers float32", "transformers bfloat16"
_ENGINES = [f"{library} {precision}" for library in ("onnxruntime", "ctranslate2") for precision in ("float32", "int8")]
# The model, its layers, which tenths of the contexts by length, and the peers besides FLOAT32.
_CASES = {
    "BERT, layer 8": (BERT, [8], (0, 10), [BFLOAT16, f"{BFLOAT16}, uncut", *_ENGINES]),
    "BERT, short sentences": (BERT, [8], (0, 2), [BFLOAT16]),
    "BERT, long sentences": (BERT, [8], (9, 10), [BFLOAT16]),
    "BERT, layers 4, 8 and 12": (BERT, [4, 8, 12], (0, 10), [BFLOAT16]),
    "RoBERTa, layer 8": (ROBERTA, [8], (0, 10), [BFLOAT16]),
}
_WIDTH, _OPERATIONS = 768, 2 * 12 * 768**2  # of a layer's products, for each piece


def rows(inputs: Inputs) -> Iterator[Row]:
    run = inputs.run("contexts", "sample")
    for number, (case, (model, layers, tenths, peers)) in enumerate(_CASES.items()):
        work = model, layers, (run, tenths, 600 if inputs.large else 32), inputs.scratch.with_name("models")
        ours, exact = function(_encoding, None, *work), function(_encoding, FLOAT32, *work)
        for peer in [*([] if number else [FLOAT32]), *peers]:
            theirs = exact if peer == FLOAT32 else function(_encoding, peer, *work)
            cosines = (f"{_least_cosine(each.result, exact.result):.4f}".lstrip("0") for each in (ours, theirs))
            yield Row(f"Encoding: {case}", ours, peer, theirs, "cos {} / {}".format(*cosines))


def matrix_limit(run: str) -> float:
    """The seconds that the run's products up to layer 8 would take at the rate of 8-bit products alone."""
    limit = function(_multiplying, run)
    return limit.wall * limit.result


def _least_cosine(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a.reshape(-1, _WIDTH), b.reshape(-1, _WIDTH)
    return np.min((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1))


def _encoding(peer: str | None, model: str, layers: list[int], draw: Any, scratch: Path) -> Callable[[], np.ndarray]:
    from polyspark import open_run
    from polyspark.encoding.encoder import Encoder

    from peers.encoders import load_peer

    run, (low, high), count = draw
    uses = open_run(run).contexts().select(["text", "start", "end"]).to_pylist()
    uses = sorted((use for use in uses if len(use["text"]) < 1200), key=lambda use: len(use["text"]))
    uses = np.random.default_rng(2027).permutation(uses[len(uses) * low // 10 : len(uses) * high // 10])
    texts, spans = [use["text"] for use in uses], [(use["start"], use["end"]) for use in uses]
    if peer:
        encode: Any = load_peer(peer, model, layers, scratch)
    else:
        encoder = Encoder(model, depth=layers[-1], device="cpu")

        def encode(texts: list[str], spans: list[tuple[int, int]]) -> np.ndarray:
            return np.hstack(list(encoder.encode(texts, spans, layers, threads=cpu_count()).layers.values()))

    encode(texts[-64:], spans[-64:])
    return lambda: np.asarray(encode(texts[:count], spans[:count]))


def _multiplying(run: str) -> Callable[[], float]:
    """Its result is how many times its own work the run's is."""
    import torch
    import transformers

    from polyspark import open_run

    ids = transformers.AutoTokenizer.from_pretrained(BERT)(open_run(run).contexts()["text"].to_pylist())["input_ids"]
    needed = sum(min(len(each), 512) for each in ids) * _OPERATIONS * (7 + 2 / 12)  # the last needs keys and values
    rows, weight, rounds = torch.ones(1024, 3072, dtype=torch.uint8), torch.ones(_WIDTH, 3072, dtype=torch.int8), 200
    packed = torch.ops.onednn.qlinear_prepack(weight, [1024, 3072]), torch.ones(_WIDTH), torch.zeros(_WIDTH).long()
    executor = ThreadPoolExecutor(cpu_count(), initializer=torch.set_num_threads, initargs=(1,))

    def multiply(_: int) -> None:
        torch.ops.onednn.qlinear_pointwise(rows, 1.0, 0, *packed, None, 1.0, 0, torch.float32, "none", [], "")

    return lambda: needed / (len(list(executor.map(multiply, range(rounds)))) * 2 * len(rows) * weight.numel())
