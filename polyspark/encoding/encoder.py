"""Token vectors: the mean of a target's word pieces, at each chosen layer."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from polyspark.encoding.batches import MEMORY_ADVICE, Batcher, to_device
from polyspark.encoding.forward import Forward, choose_forward
from polyspark.encoding.pieces import Pieces, split_into_pieces
from polyspark.encoding.pretrained import load_pretrained
from polyspark.errors import PolysparkError

_BATCH_PIECES = {"cpu": 2048, "cuda": 65536}
# A CPU has nothing to overlap tokenising with, and batches best when it sees all lengths at once.
_CHUNK_CHARACTERS = {"cpu": math.inf, "cuda": 200_000}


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
        pretrained = load_pretrained(model, revision)
        self._tokenizer, self._limit = pretrained.tokenizer, pretrained.most_pieces
        self._device = torch.device(device)
        self._width: int = pretrained.network.config.hidden_size
        self._batcher = Batcher(_BATCH_PIECES[device])
        try:
            torch.nn.Module.to(pretrained.network, device)
            with torch.inference_mode():
                choice = choose_forward(pretrained, depth, exact=precision == "float32")
        except torch.OutOfMemoryError as error:
            raise PolysparkError(f"the GPU has no memory for the encoder {model}: {MEMORY_ADVICE}") from error
        self.precision, self._forward, self._on_overflow = choice

    def encode(
        self, texts: Sequence[str], spans: Sequence[tuple[int, int]], layers: Sequence[int], *, threads: int = 1
    ) -> TokenVectors:
        vectors = np.empty((len(layers), len(texts), self._width), np.float32)
        encoded, windowed = np.zeros(len(texts), bool), np.zeros(len(texts), bool)
        # Contexts that look the same to the model get the very same vector, and so never twin senses.
        first_row: dict[Pieces, int] = {}
        copies: dict[int, int] = {}
        running: list[tuple[list[int], list[Pieces], list[torch.Tensor]]] = []

        def collect() -> None:
            while running:
                rows, contexts, results = running.pop()
                vectors[:, rows] = self._fetch(contexts, results, layers, threads).swapaxes(0, 1)

        characters = _CHUNK_CHARACTERS[self._device.type]
        for chunk in split_into_pieces(self._tokenizer, texts, spans, self._limit, characters):
            encoded[list(chunk)] = [bool(pieces.target) for pieces in chunk.values()]
            windowed[list(chunk)] = [pieces.windowed for pieces in chunk.values()]
            new = []
            for row, pieces in chunk.items():
                if (first := first_row.setdefault(pieces, row)) != row:
                    copies[row] = first
                elif pieces.target:
                    new.append((-len(pieces.ids), pieces, row))
            new.sort()
            contexts = [pieces for _, pieces, _ in new]
            collect()  # only now, so that the GPU worked on the last chunk while this one was prepared
            if new:
                started = self._start(self._forward, contexts, layers, threads)
                running.append(([row for _, _, row in new], contexts, started))
        collect()
        vectors[:, list(copies)] = vectors[:, list(copies.values())]
        kept = vectors if encoded.all() else vectors[:, encoded]
        return TokenVectors(dict(zip(layers, kept, strict=True)), encoded, windowed)

    def _start(
        self, forward: Forward, longest_first: list[Pieces], layers: Sequence[int], threads: int
    ) -> list[torch.Tensor]:
        """Each batch's vectors. A GPU is still working on them when this returns."""
        run = partial(self._batcher.run, partial(self._pool, forward, layers))
        batches = self._batcher.split(longest_first)
        if self._device.type == "cuda":
            return list(map(run, batches))
        # A batch for each core beats all cores on one batch: no step waits for the slowest thread.
        threads_before = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as executor:
                return list(executor.map(run, batches))
        finally:
            torch.set_num_threads(threads_before)

    def _fetch(
        self, contexts: list[Pieces], started: list[torch.Tensor], layers: Sequence[int], threads: int
    ) -> NDArray[np.float32]:
        """Wait for the vectors, and make again in float32 any that overflowed."""
        vectors = _gather(started)
        if self._on_overflow and len(rows := np.flatnonzero(~np.isfinite(vectors).all(axis=(1, 2)))):
            vectors[rows] = _gather(self._start(self._on_overflow, [contexts[row] for row in rows], layers, threads))
        return vectors

    @torch.inference_mode()
    def _pool(self, forward: Forward, layers: Sequence[int], batch: Sequence[Pieces]) -> torch.Tensor:
        """Contexts by layers by dimensions."""
        sizes = to_device(np.array([len(pieces.target) for pieces in batch]), self._device)
        # Checking the sizes would wait for the GPU.
        return torch.segment_reduce(torch.stack(forward(batch, layers), dim=1), "mean", lengths=sizes, unsafe=True)


def _gather(batches: list[torch.Tensor]) -> NDArray[np.float32]:
    return np.concatenate([batch.cpu().numpy() for batch in batches])
