"""The forward pass of BERT and its kin, cut down to what token vectors need.

Sentences lie end to end with no padding, the pass stops at the deepest layer asked for, and that
layer is finished for the targets alone.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from polyspark.encoding.attention import Sentences
from polyspark.encoding.batches import to_device
from polyspark.encoding.int8.linear import Int8Linear, fits_int8
from polyspark.encoding.linear import FloatLinear, Precision, state_type
from polyspark.encoding.pieces import Pieces, end_to_end
from polyspark.encoding.pretrained import first_position

# Where a model keeps its layers, and a layer its query, key, value, projection, norm, widening, narrowing and norm.
_BERT = (
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense attention.output.LayerNorm "
    "intermediate.dense output.dense output.LayerNorm",
)
_DISTILBERT = (
    "transformer.layer",
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
    "ffn.lin1 ffn.lin2 output_layer_norm",
)
_LAYOUTS = dict.fromkeys(["bert", "camembert", "electra", "roberta", "xlm-roberta"], _BERT) | {
    "distilbert": _DISTILBERT
}


def is_like_bert(model: PreTrainedModel) -> bool:
    config = model.config.to_dict()
    return (
        config["model_type"] in _LAYOUTS
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("embedding_size", model.config.hidden_size) == model.config.hidden_size
        and not config.get("is_decoder")
    )


def can_pack_in_int8(model: PreTrainedModel) -> bool:
    widths = [part.in_features for part in model.modules() if isinstance(part, torch.nn.Linear)]
    return fits_int8(model.config.hidden_size // model.config.num_attention_heads, *widths)


class PackedBert:
    def __init__(self, model: PreTrainedModel, depth: int, precision: Precision) -> None:
        stack, parts = _LAYOUTS[model.config.model_type]
        self._model, self._dtype = model, state_type(precision)
        self._layers = [
            _Layer(attrgetter(*parts.split())(each), precision) for each in attrgetter(stack)(model)[:depth]
        ]

    def __call__(self, batch: Sequence[Pieces], layers: Sequence[int]) -> list[torch.Tensor]:
        """For each layer, the hidden states of all target pieces, in the batch's order."""
        model: Any = self._model
        pieces, lengths, places = end_to_end(batch)
        within = np.arange(len(pieces)) - np.repeat(np.cumsum(lengths) - lengths, lengths) + first_position(model)
        arrays = pieces, within, *np.unique(places, return_inverse=True)  # targets may overlap
        ids, positions, targets, asked = (to_device(rows, model.device) for rows in arrays)
        sentences = Sentences(lengths, model.config.num_attention_heads, model.device)

        types = {} if model.config.model_type == "distilbert" else {"token_type_ids": torch.zeros_like(ids)[None]}
        hidden = model.embeddings(ids[None], position_ids=positions[None], **types)[0].to(self._dtype)
        states = [hidden[targets]]
        for number, layer in enumerate(self._layers[: max(layers)], start=1):
            attended = layer.query_key_value(hidden, targets).attended(sentences)
            if number == max(layers):
                states.append(layer.finish(hidden[targets], attended[targets], None))
            else:
                hidden = layer.finish(hidden, attended, targets)
                states.append(hidden[targets])
        return [states[layer][asked].float() for layer in layers]


class _Layer:
    def __init__(self, parts: Sequence[Any], precision: Precision) -> None:
        def fused(*linears: torch.nn.Linear) -> Callable[..., Any]:
            weight, bias = torch.cat([each.weight for each in linears]), torch.cat([each.bias for each in linears])
            return Int8Linear(weight, bias) if precision == "int8" else FloatLinear(weight, bias, precision)

        query, key, value, project, attention_norm, widen, narrow, output_norm = parts
        self.query_key_value = fused(query, key, value)
        self._project, self._widen, self._narrow = fused(project), fused(widen), fused(narrow)
        self._attention_norm = deepcopy(attention_norm).to(state_type(precision))
        self._output_norm = deepcopy(output_norm).to(state_type(precision))

    def finish(self, hidden: torch.Tensor, attended: torch.Tensor, targets: torch.Tensor | None) -> torch.Tensor:
        """`targets` is None if all rows are."""
        hidden = self._project(attended, targets).normed(hidden, self._attention_norm)
        return self._narrow(self._widen(hidden, targets).gelu(), targets).normed(hidden, self._output_norm)
