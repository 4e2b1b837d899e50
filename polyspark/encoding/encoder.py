"""Token vectors: the mean of a target's word pieces, at each chosen layer."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from polyspark.encoding.linear import Precision, fast_precisions
from polyspark.encoding.packed_bert import PackedBert, is_plain_bert
from polyspark.encoding.padded import PaddedModel
from polyspark.encoding.pieces import Pieces, split_into_pieces
from polyspark.encoding.pretrained import load_pretrained
from polyspark.errors import PolysparkError

Forward = Callable[[Sequence[Pieces], Sequence[int]], list[torch.Tensor]]

_BATCH_PIECES = {"cpu": 2048, "cuda": 16384}

# Vectors must keep a cosine of 0.999 with float32. How much rounding a model amplifies depends on
# its weights and the depth, so each fast precision is tried on the spot, with a margin for the
# rare contexts that are far more sensitive than any probe.
_PROBE_COSINE = 0.99985
_PROBE = (
    "Stir.",
    "We ran out of milk, so I ran to the shop before it closed.",
    '"Don\'t," she said; but he had already broken the seal and was reading aloud.',
    "Prices (adjusted for inflation) fell by 3.5% in 1998, whereas output kept growing.",
    "Als der Regen endlich aufhörte, fingen die Kinder wieder zu spielen an.",
)


@dataclass(frozen=True)
class TokenVectors:
    layers: dict[int, NDArray[np.float32]]  # a row for each context that is `encoded`
    encoded: NDArray[np.bool_]  # false where the tokenizer leaves no piece of the target
    windowed: NDArray[np.bool_]  # true where the sentence was too long to be seen whole


class Encoder:
    def __init__(
        self, model: str, *, depth: int, revision: str | None = None, device: str = "auto", precision: str = "auto"
    ) -> None:
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        elif device == "cuda" and not torch.cuda.is_available():
            raise PolysparkError("encoder.device is cuda, but torch sees no GPU here")
        self._tokenizer, network, self._limit = load_pretrained(model, revision)
        self._device = torch.device(device)
        self._width: int = network.config.hidden_size
        self.precision: Precision = "float32"
        with torch.inference_mode():
            network = torch.nn.Module.to(network, device)
            self._forward: Forward = PaddedModel(network, depth)
            if is_plain_bert(network):
                self._tune(cast(transformers.BertModel, network), depth, exact=precision == "float32")

    def _tune(self, bert: transformers.BertModel, depth: int, *, exact: bool) -> None:
        words = [word for text in _PROBE for word in re.finditer(r"\w+", text)][::3]
        texts, spans = [word.string for word in words], [word.span() for word in words]
        probe = [p for p in split_into_pieces(self._tokenizer, texts, spans, self._limit) if p.target]
        layers = range(depth + 1)
        for precision in [] if exact or not probe else fast_precisions(self._device):
            candidate = PackedBert(bert, depth, precision)
            found, expected = torch.cat(candidate(probe, layers)), torch.cat(self._forward(probe, layers))
            if torch.cosine_similarity(found, expected).min() >= _PROBE_COSINE:
                self._forward, self.precision = candidate, precision
                return
        self._forward = PackedBert(bert, depth, "float32")

    def encode(
        self, texts: Sequence[str], spans: Sequence[tuple[int, int]], layers: Sequence[int], *, threads: int = 1
    ) -> TokenVectors:
        contexts = split_into_pieces(self._tokenizer, texts, spans, self._limit)
        # Contexts that look the same to the model get the very same vector, and so never twin senses.
        distinct = sorted({p for p in contexts if p.target}, key=lambda p: (-len(p.ids), p))
        row_of = {pieces: row for row, pieces in enumerate(distinct)}

        def pool(batch: Sequence[Pieces]) -> NDArray[np.float32]:
            sizes = np.array([len(pieces.target) for pieces in batch])
            with torch.inference_mode():
                states = torch.stack(self._forward(batch, layers)).cpu().numpy()
            sums = np.add.reduceat(states, np.cumsum(sizes) - sizes, axis=1)
            return (sums / sizes[:, None]).astype(np.float32)

        # A batch for each core beats all cores on one batch: no step waits for the slowest thread.
        threads_before = torch.get_num_threads()
        workers = threads if self._device.type == "cpu" else 1
        try:
            with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,)) as executor:
                pooled = list(executor.map(pool, _batches(distinct, _BATCH_PIECES[self._device.type])))
        finally:
            torch.set_num_threads(threads_before)
        vectors = np.concatenate([np.empty((len(layers), 0, self._width), np.float32), *pooled], axis=1)
        rows = [row_of[pieces] for pieces in contexts if pieces.target]
        return TokenVectors(
            layers=dict(zip(layers, vectors[:, rows], strict=True)),
            encoded=np.array([bool(pieces.target) for pieces in contexts], bool),
            windowed=np.array([pieces.windowed for pieces in contexts], bool),
        )


def _batches(longest_first: list[Pieces], budget: int) -> Iterator[list[Pieces]]:
    start = 0
    while start < len(longest_first):
        size = max(1, budget // len(longest_first[start].ids))
        yield longest_first[start : start + size]
        start += size
