"""A masked language model's head: from a last-layer vector to the words that could stand there."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from polyspark.encoding.checkpoint import Checkpoint
from polyspark.encoding.linear import float_product
from polyspark.encoding.pretrained import load_tokenizer, load_with

_ROWS_AT_ONCE = 512


class Substitutes(NamedTuple):
    """The best word pieces for each context, and how far each falls below the best. Both are contexts by rank."""

    pieces: NDArray[np.int32]
    logits: NDArray[np.float16]


class _Given(torch.nn.Module):
    """Stands in for the encoder, so that any architecture's head can be run on vectors that are already made."""

    def forward(self, *_: object, inputs_embeds: torch.FloatTensor, **__: object) -> object:
        return BaseModelOutputWithPoolingAndCrossAttentions(last_hidden_state=inputs_embeds)


class Head:
    """An encoder's masked-word head, which chooses among the word pieces `words`."""

    def __init__(self, checkpoint: Checkpoint, device: str, words: Collection[int]) -> None:
        self._device = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
        self._model, self.mask = load_with(_load, checkpoint.model, checkpoint.revision)
        setattr(self._model, self._model.base_model_prefix, _Given())
        self._model.to(self._device)
        decoder = self._model.get_output_embeddings()
        if isinstance(decoder, torch.nn.Linear) and decoder.bias is not None:
            product = float_product(decoder.weight.detach(), decoder.bias.detach(), torch.float32)
            decoder.forward = lambda input: product(input[0])[None]  # type: ignore[method-assign]
        self._words = torch.tensor(list(words), device=self._device)

    @torch.inference_mode()
    def best(self, vectors: NDArray[np.float32], most: int) -> Substitutes:
        """Return the `most` likeliest words for each vector of the last layer."""
        pieces, logits = [], []
        for rows in torch.from_numpy(vectors).split(_ROWS_AT_ONCE):
            scores = self._model(inputs_embeds=rows[None].to(self._device)).logits[0]
            found = scores[:, self._words].topk(min(most, len(self._words)))
            pieces.append(self._words[found.indices].int())
            # From the best, so that float16 is finest where it matters.
            logits.append((found.values - found.values[:, :1]).half())
        return Substitutes(torch.cat(pieces).cpu().numpy(), torch.cat(logits).cpu().numpy())


def _load(name: str, **options: Any) -> tuple[Any, str]:
    mask = load_tokenizer(name, **options).mask_token
    model, info = transformers.AutoModelForMaskedLM.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, **options
    )
    if not mask or info["missing_keys"]:
        raise ValueError("it has no masked-word head, which `adaptive` needs; choose another, or set models: [mpro]")
    return model, mask
