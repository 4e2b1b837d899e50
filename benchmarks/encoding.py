"""The encoder beside length-sorted transformers, on contexts drawn from a run, and its agreement with float32.

python benchmarks/encoding.py RUN [--contexts 512] [--layer 8] [--rounds 3]
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from joblib import cpu_count

from polyspark import open_run
from polyspark.encoding.encoder import Encoder

from side_by_side import median_seconds


def sorted_transformers(
    tokenizer: Any, model: Any, texts: list[str], spans: list[tuple[int, int]], layer: int
) -> torch.Tensor:
    lengths = [len(ids) for ids in tokenizer(texts)["input_ids"]]
    order, vectors = np.argsort(lengths), torch.empty(len(texts), model.config.hidden_size)
    with torch.inference_mode():
        for rows in np.split(order, range(32, len(order), 32)):
            inputs = tokenizer([texts[r] for r in rows], padding=True, return_offsets_mapping=True, return_tensors="pt")
            offsets = inputs.pop("offset_mapping")
            states = model(**inputs.to(model.device), output_hidden_states=True).hidden_states[layer].float().cpu()
            for row, offset, state in zip(rows, offsets, states, strict=True):
                vectors[row] = state[(offset[:, 0] < spans[row][1]) & (offset[:, 1] > spans[row][0])].mean(0)
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--model", default="google-bert/bert-base-uncased")
    for name, default in [("contexts", 512), ("layer", 8), ("rounds", 3)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    contexts = open_run(options.run).contexts().select(["text", "start", "end"])
    rows = contexts.take(np.random.default_rng(0).permutation(len(contexts))[: options.contexts]).to_pylist()
    rows = [row for row in rows if len(tokenizer(row["text"])["input_ids"]) <= 512]
    texts, spans = [row["text"] for row in rows], [(row["start"], row["end"]) for row in rows]
    pieces = np.mean([len(ids) for ids in tokenizer(texts)["input_ids"]])

    encoder = Encoder(options.model, depth=options.layer)
    vectors: dict[str, torch.Tensor] = {}

    def ours(name: str) -> None:
        found = encoder.encode(texts, spans, [options.layer], threads=cpu_count())
        vectors[name] = torch.from_numpy(found.layers[options.layer])

    def theirs(name: str, model: Any) -> None:
        vectors[name] = sorted_transformers(tokenizer, model, texts, spans, options.layer)

    our_name = f"polyspark ({encoder.precision})"
    rivals = {our_name: partial(ours, our_name)}
    for dtype in ("float32", "bfloat16"):
        model = transformers.AutoModel.from_pretrained(options.model, dtype=getattr(torch, dtype))
        model.to("cuda" if torch.cuda.is_available() else "cpu")
        rivals[f"transformers {dtype}"] = partial(theirs, f"transformers {dtype}", model)

    has = torch.cpu.get_capabilities()
    print(f"{has['cpu_name']}, {cpu_count()} cores, bfloat16 hardware: {has.get('avx512_bf16')}")
    print(f"{len(texts)} contexts of {pieces:.1f} pieces, layer {options.layer}")
    seconds = median_seconds(rivals, options.rounds)
    for name, taken in seconds.items():
        cosines = torch.cosine_similarity(vectors[name], vectors["transformers float32"])
        print(
            f"{name:24} {len(texts) / taken:7.1f} contexts/s; polyspark is {taken / seconds[our_name]:4.1f}x; "
            f"cosine to float32 {cosines.mean():.5f}, least {cosines.min():.5f}"
        )


if __name__ == "__main__":
    main()
