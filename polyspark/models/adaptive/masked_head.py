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
from polyspark.encoding.pretrained import load_with

_ROWS_AT_ONCE = 512


class Substitutes(NamedTuple):
    """The best word pieces for each context, and how far each falls below the best. Both are contexts by rank."""

    pieces: NDArray[np.int32]
    logits: NDArray[np.float16]


class _Given(torch.nn.Module):
    """Stands in for the encoder, so that any architecture's head can be run on vectors that are already made."""

    def forward(self, *_: object, inputs_embeds: torch.FloatTensor, **__: object) -> object:
        return BaseModelOutputWithPoolingAndCrossAttentions(last_hidden_state=inputs_embeds)


class MaskedHead:
    """An encoder's masked-word head, which chooses among the word pieces `words`."""

    def __init__(self, model: Any, device: str, words: Collection[int]) -> None:
        self._model, self._device = model, device
        setattr(model, model.base_model_prefix, _Given())
        model.to(device)
        self._words = torch.tensor(list(words), device=device)
        # Only the wanted words' rows are multiplied, which are a small part of the vocabulary.
        decoder = model.get_output_embeddings()
        bias = decoder.weight.new_zeros(len(decoder.weight)) if decoder.bias is None else decoder.bias
        product = float_product(decoder.weight.detach()[self._words], bias.detach()[self._words], torch.float32)
        decoder.forward = lambda input: product(input[0])[None]

    @torch.inference_mode()
    def best(self, vectors: NDArray[np.float32], most: int) -> Substitutes:
        """Return the `most` likeliest words for each vector of the last layer."""
        pieces, logits = [], []
        for rows in torch.from_numpy(vectors).split(_ROWS_AT_ONCE):
            scores = self._model(inputs_embeds=rows[None].to(self._device)).logits[0]
            found = scores.topk(min(most, len(self._words)))
            pieces.append(self._words[found.indices].int())
            # From the best, so that float16 is finest where it matters.
            logits.append((found.values - found.values[:, :1]).half())
        return Substitutes(torch.cat(pieces).cpu().numpy(), torch.cat(logits).cpu().numpy())


def load_masked_head(checkpoint: Checkpoint, device: str, words: Collection[int]) -> MaskedHead | None:
    """Return an encoder's head on `cpu` or `cuda`; None if it has none, or no words to choose from."""
    model = load_with(_load, checkpoint.model, checkpoint.revision) if words else None
    return None if model is None else MaskedHead(model, device, words)


def _load(name: str, **options: Any) -> Any:
    if type(options["config"]) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        return None
    model, info = transformers.AutoModelForMaskedLM.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, **options
    )
    has_plain_decoder = isinstance(model.get_output_embeddings(), torch.nn.Linear)
    return model if has_plain_decoder and not info["missing_keys"] else None
