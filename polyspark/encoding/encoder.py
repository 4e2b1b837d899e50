"""Token vectors: the mean of a target's word pieces, at each chosen layer."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
import torch
from numpy.typing import NDArray

from polyspark.encoding.announcing import announce
from polyspark.encoding.batches import MEMORY_ADVICE, Batcher, Results, to_device
from polyspark.encoding.forward import Forward, choose_forward
from polyspark.encoding.pieces import Pieces, split_into_pieces
from polyspark.encoding.pretrained import load_pretrained
from polyspark.encoding.tokenised import sizes_of
from polyspark.encoding.word_memo import WordMemo, splits_word_by_word
from polyspark.errors import PolysparkError
from polyspark.store.records import EncoderUse

_BATCH_PIECES = {"cpu": 1024, "cuda": 65536}
# A CPU has nothing to overlap tokenising with, and batches best when it sees all lengths at once.
_CHUNK_CHARACTERS = {"cpu": math.inf, "cuda": 200_000}


@dataclass(frozen=True)
class TokenVectors:
    layers: dict[int, NDArray[np.float32]]  # a row for each context that is `encoded`
    encoded: NDArray[np.bool_]  # false where the tokenizer leaves no piece of the target
    windowed: NDArray[np.bool_]  # true where the sentence was too long to be seen whole


class Encoder:
    def __init__(
        self,
        model: str,
        *,
        depth: int,
        revision: str | None = None,
        device: str = "auto",
        precision: str = "auto",
        least_cosine: float | None = None,  # with float32, on the probe; by default what token vectors need
    ) -> None:
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        elif device == "cuda" and not torch.cuda.is_available():
            raise PolysparkError("encoder.device is cuda, but torch sees no GPU here")
        pretrained = load_pretrained(model, revision)
        tokenizer, self._limit = pretrained.tokenizer, pretrained.most_pieces
        self._tokenizer = WordMemo(tokenizer) if splits_word_by_word(tokenizer) else tokenizer
        self._device = torch.device(device)
        self._width: int = pretrained.network.config.hidden_size
        self._batcher = Batcher(_BATCH_PIECES[device])
        try:
            torch.nn.Module.to(pretrained.network, device)
            with torch.inference_mode():
                choice = choose_forward(pretrained, depth, exact=precision == "float32", least_cosine=least_cosine)
        except torch.OutOfMemoryError as error:
            raise PolysparkError(f"the GPU has no memory for the encoder {model}: {MEMORY_ADVICE}") from error
        self.precision, self._forward, self._on_overflow = choice
        self.use = EncoderUse(model=model, device=device, arithmetic=self.precision)
        announce(self.use)

    def encode(
        self, texts: Sequence[str], spans: Sequence[tuple[int, int]], layers: Sequence[int], *, threads: int = 1
    ) -> TokenVectors:
        vectors = np.empty((len(layers), len(texts), self._width), np.float32)
        encoded, windowed = np.zeros(len(texts), bool), np.zeros(len(texts), bool)
        # Contexts that look the same to the model get the very same vector, and so never twin senses.
        first_row: dict[Pieces, int] = {}
        copies: dict[int, int] = {}
        running: list[tuple[NDArray[np.int64], list[Pieces], Results]] = []

        def collect(rows: NDArray[np.int64], contexts: list[Pieces], results: Results) -> None:
            finite = results.write(vectors.swapaxes(0, 1), rows)
            if self._on_overflow and not finite.all():
                again = self._start(self._on_overflow, list(compress(contexts, ~finite)), layers, threads)
                again.write(vectors.swapaxes(0, 1), rows[~finite])

        characters = _CHUNK_CHARACTERS[self._device.type]
        for chunk in split_into_pieces(self._tokenizer, texts, spans, self._limit, characters):
            encoded[list(chunk)] = [bool(pieces.target) for pieces in chunk.values()]
            windowed[list(chunk)] = [pieces.windowed for pieces in chunk.values()]
            new = []
            for row, pieces in chunk.items():
                if (first := first_row.setdefault(pieces, row)) != row:
                    copies[row] = first
                elif pieces.target:
                    new.append((-len(pieces.packed_ids), pieces, row))
            if new:
                new.sort()
                rows, contexts = np.array([row for _, _, row in new]), [pieces for _, pieces, _ in new]
                running.append((rows, contexts, self._start(self._forward, contexts, layers, threads)))
            if len(running) > 1:  # only now, so that the GPU has its next chunk while the last one is copied
                collect(*running.pop(0))
        if running:
            collect(*running.pop())
        vectors[:, list(copies)] = vectors[:, list(copies.values())]
        kept = vectors if encoded.all() else vectors[:, encoded]
        return TokenVectors(dict(zip(layers, kept, strict=True)), encoded, windowed)

    def _start(self, forward: Forward, longest_first: list[Pieces], layers: Sequence[int], threads: int) -> Results:
        """A GPU is still working on the vectors when this returns."""
        run = partial(self._batcher.run, partial(self._pool, forward, layers))
        batches = self._batcher.split(longest_first)
        if self._device.type == "cuda":
            return Results(map(run, batches), self._device)
        # A batch for each core beats all cores on one batch: no step waits for the slowest thread.
        threads_before, listed = torch.get_num_threads(), list(batches)
        workers = min(threads, len(listed))
        try:
            with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,)) as pool:
                return Results(pool.map(run, listed), self._device)
        finally:
            torch.set_num_threads(threads_before)

    @torch.inference_mode()
    def _pool(self, forward: Forward, layers: Sequence[int], batch: Sequence[Pieces]) -> torch.Tensor:
        """Contexts by layers by dimensions."""
        sizes = to_device(sizes_of(pieces.target for pieces in batch), self._device)
        # Checking the sizes would wait for the GPU.
        return torch.segment_reduce(torch.stack(forward(batch, layers), dim=1), "mean", lengths=sizes, unsafe=True)
