"""BERT's forward pass, cut down to what token vectors need.

Sentences lie end to end with no padding, the pass stops at the deepest layer asked for, and that
layer is finished for the targets alone.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import cast

import numpy as np
import torch
from transformers import BertLayer, BertModel, PreTrainedModel

from polyspark.encoding.attention import Attention, attention_within
from polyspark.encoding.batches import to_device
from polyspark.encoding.linear import Linear, Precision, state_type
from polyspark.encoding.pieces import Pieces, end_to_end

_ROW_STEP, _TARGET_STEP = 64, 8


def is_plain_bert(model: PreTrainedModel) -> bool:
    config = model.config
    return (
        type(model) is BertModel
        and config.hidden_act == "gelu"
        and not config.is_decoder
        and config.hidden_size % 4 == config.intermediate_size % 4 == 0
    )


class PackedBert:
    def __init__(self, model: BertModel, depth: int, precision: Precision) -> None:
        self._embeddings = model.embeddings
        self._device, self._dtype = model.device, state_type(precision)
        self._head_size = model.config.hidden_size // model.config.num_attention_heads
        self._layers = [_Layer(cast(BertLayer, model.encoder.layer[i]), precision) for i in range(depth)]

    def __call__(self, batch: Sequence[Pieces], layers: Sequence[int]) -> list[torch.Tensor]:
        """For each layer, the hidden states of all target pieces, in the batch's order."""
        pieces, lengths, places = end_to_end(batch)
        wanted = len(places)
        # oneDNN compiles and keeps a kernel for each shape it meets, so shapes are rounded up to a few.
        spare = -len(pieces) % _ROW_STEP
        pieces, lengths = np.pad(pieces, (0, spare)), np.pad(lengths, (0, spare), constant_values=1)
        places = np.pad(places, (0, -wanted % _TARGET_STEP), constant_values=places[0])
        within = np.arange(len(pieces)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        ids, positions, targets = (to_device(rows, self._device) for rows in (pieces, within, places))
        attention = attention_within(lengths, self._head_size, self._device)

        hidden = self._embeddings(ids[None], torch.zeros_like(ids)[None], positions[None])[0].to(self._dtype)
        states = [hidden[targets]]
        for number, layer in enumerate(self._layers[: max(layers)], start=1):
            attended = layer.attend(hidden, targets, attention)
            if number == max(layers):
                states.append(layer.finish(hidden[targets], attended[targets], None))
            else:
                hidden = layer.finish(hidden, attended, targets)
                states.append(hidden[targets])
        return [states[layer][:wanted].float() for layer in layers]


class _Layer:
    def __init__(self, layer: BertLayer, precision: Precision) -> None:
        def fused(*parts: torch.nn.Linear) -> Linear:
            weight, bias = torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts])
            return Linear(weight, bias, precision)

        attention = layer.attention.self
        self._heads = attention.num_attention_heads
        self._query_key_value = fused(attention.query, attention.key, attention.value)
        self._project = fused(layer.attention.output.dense)
        self._widen = fused(layer.intermediate.dense)
        self._narrow = fused(layer.output.dense)
        self._attention_norm = deepcopy(layer.attention.output.LayerNorm).to(state_type(precision))
        self._output_norm = deepcopy(layer.output.LayerNorm).to(state_type(precision))

    def attend(self, hidden: torch.Tensor, targets: torch.Tensor, attention: Attention) -> torch.Tensor:
        return attention(self._query_key_value(hidden, targets).view(len(hidden), 3, self._heads, -1))

    def finish(self, hidden: torch.Tensor, attended: torch.Tensor, targets: torch.Tensor | None) -> torch.Tensor:
        hidden = self._attention_norm(self._project(attended, targets).add_(hidden))
        wide = torch.ops.aten.gelu_(self._widen(hidden, targets))
        return self._output_norm(self._narrow(wide, targets).add_(hidden))
