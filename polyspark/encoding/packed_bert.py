"""BERT's forward pass, cut down to what token vectors need.

Sentences lie end to end with no padding, the pass stops at the deepest layer asked for, and that
layer is finished for the targets alone.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import cast

import numpy as np
import torch
from transformers import BertLayer, BertModel, PreTrainedModel

from polyspark.encoding.linear import Linear, Precision
from polyspark.encoding.pieces import Pieces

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
        self._device = model.device
        self._layers = [_Layer(cast(BertLayer, model.encoder.layer[i]), precision) for i in range(depth)]

    def __call__(self, batch: Sequence[Pieces], layers: Sequence[int]) -> list[torch.Tensor]:
        """For each layer, the hidden states of all target pieces, in the batch's order."""
        lengths = [len(pieces.ids) for pieces in batch]
        offsets = np.cumsum([0, *lengths])
        ids, positions, targets = (
            torch.from_numpy(np.concatenate(parts)).to(self._device)
            for parts in (
                [pieces.ids for pieces in batch],
                [np.arange(length) for length in lengths],
                [offset + np.array(pieces.target) for offset, pieces in zip(offsets, batch, strict=False)],
            )
        )
        runs = [(len(list(same)), length) for length, same in groupby(lengths)]
        wanted = len(targets)
        # oneDNN compiles and keeps a kernel for each shape it meets, so shapes are rounded up to a few.
        spare, repeats = -len(ids) % _ROW_STEP, -wanted % _TARGET_STEP
        ids, positions = (torch.nn.functional.pad(rows, (0, spare)) for rows in (ids, positions))
        targets = torch.cat([targets, targets[:1].expand(repeats)])
        runs += [(spare, 1)] if spare else []
        hidden = self._embeddings(ids[None], torch.zeros_like(ids)[None], positions[None])[0]
        states = [hidden[targets]]
        for number, layer in enumerate(self._layers[: max(layers)], start=1):
            attended = layer.attend(hidden, targets, runs)
            if number == max(layers):
                states.append(layer.finish(hidden[targets], attended[targets], None))
            else:
                hidden = layer.finish(hidden, attended, targets)
                states.append(hidden[targets])
        return [states[layer][:wanted] for layer in layers]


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
        self._attention_norm = layer.attention.output.LayerNorm
        self._output_norm = layer.output.LayerNorm

    def attend(self, hidden: torch.Tensor, targets: torch.Tensor, runs: list[tuple[int, int]]) -> torch.Tensor:
        """Each run is (sentences, length): equally long sentences need neither padding nor a mask."""
        chunks = self._query_key_value(hidden, targets).split([count * length for count, length in runs])
        attended = []
        for chunk, (count, length) in zip(chunks, runs, strict=True):
            query, key, value = chunk.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            heads = torch.nn.functional.scaled_dot_product_attention(query, key, value)
            attended.append(heads.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(attended)

    def finish(self, hidden: torch.Tensor, attended: torch.Tensor, targets: torch.Tensor | None) -> torch.Tensor:
        hidden = self._attention_norm(self._project(attended, targets).add_(hidden))
        wide = torch.ops.aten.gelu_(self._widen(hidden, targets))
        return self._output_norm(self._narrow(wide, targets).add_(hidden))
