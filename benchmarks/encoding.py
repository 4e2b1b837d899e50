"""The encoder beside length-sorted transformers, on contexts drawn from a run, and its agreement with float32.

python benchmarks/encoding.py RUN [--contexts 512] [--layer 8] [--rounds 3]
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import transformers
from joblib import cpu_count

from polyspark import open_run
from polyspark.encoding.encoder import Encoder
from polyspark.encoding.word_memo import WordMemo

from side_by_side import median_seconds

Spans = list[tuple[int, int]]
BASE = "google-bert/bert-base-uncased"
REFERENCE = "transformers float32"


def draw_contexts(contexts: pa.Table, count: int, tokenizer: Any) -> tuple[list[str], Spans]:
    drawn = contexts.select(["text", "start", "end"]).take(np.random.default_rng(0).permutation(len(contexts))[:count])
    lengths = np.array([len(ids) for ids in tokenizer(drawn["text"].to_pylist())["input_ids"]])
    rows = drawn.filter(lengths <= 512).to_pylist()
    print(f"{len(rows)} contexts of {lengths[lengths <= 512].mean():.1f} pieces")
    return [row["text"] for row in rows], [(row["start"], row["end"]) for row in rows]


@torch.inference_mode()
def sorted_transformers(
    tokenizer: Any, model: Any, texts: list[str], spans: Spans, layer: int, batch_size: int
) -> torch.Tensor:
    """A careful script: it tokenises once, sorts by length, and pools on the device."""
    encodings = tokenizer.backend_tokenizer.encode_batch(texts)
    order, pooled = np.argsort([len(encoding) for encoding in encodings]), []
    for rows in np.split(order, range(batch_size, len(order), batch_size)):
        ids, mask, is_target = arrays = np.zeros((3, len(rows), len(encodings[rows[-1]])), np.int64)
        for n, row in enumerate(rows):
            encoding, (start, end) = encodings[row], spans[row]
            ids[n, : len(encoding)], mask[n, : len(encoding)] = encoding.ids, 1
            is_target[n, [i for i, (left, right) in enumerate(encoding.offsets) if left < end and right > start]] = 1
        ids, mask, is_target = torch.from_numpy(arrays).to(model.device)
        states = model(ids, mask, output_hidden_states=True).hidden_states[layer]
        pooled.append((is_target[:, None].to(states.dtype) @ states)[:, 0].float() / is_target.sum(1, keepdim=True))
    return torch.cat(pooled)[np.argsort(order)].cpu()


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--model", default=BASE)
    for name, default in [("contexts", 512), ("layer", 8), ("rounds", 3)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    has = torch.cpu.get_capabilities()
    print(f"{has['cpu_name']}, {cpu_count()} cores, bfloat16 hardware: {has.get('avx512_bf16')}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    work = (*draw_contexts(open_run(options.run).contexts(), options.contexts, tokenizer), options.layer)
    encoder = Encoder(options.model, depth=options.layer, device="cpu")
    rivals = {f"polyspark ({encoder.precision})": partial(by_polyspark, encoder, *work)}
    for dtype in ("float32", "bfloat16"):
        model = transformers.AutoModel.from_pretrained(options.model, dtype=getattr(torch, dtype))
        rivals[f"transformers {dtype}"] = partial(sorted_transformers, tokenizer, model, *work, 32)
    compare(rivals, options.rounds)


if __name__ == "__main__":
    main()
