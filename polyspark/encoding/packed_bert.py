"""The forward pass of BERT and its kin, cut down to what token vectors need.

Sentences lie end to end with no padding, the pass stops at the deepest layer asked for, and that
layer is finished for the targets alone.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import PreTrainedModel

from polyspark.encoding.attention import Sentences
from polyspark.encoding.batches import to_device
from polyspark.encoding.int8.linear import Int8Linear, fits_int8
from polyspark.encoding.linear import FloatLinear, Precision, state_type
from polyspark.encoding.pieces import Pieces, end_to_end
from polyspark.encoding.pretrained import first_position
from polyspark.encoding.tokenised import Integers


class _Layout(NamedTuple):
    """The attribute under which a model keeps its layers, and those under which a layer keeps its parts."""

    layers: str
    query: str
    key: str
    value: str
    project: str
    attention_norm: str
    widen: str
    narrow: str
    output_norm: str


_BERT = _Layout(
    layers="encoder.layer",
    query="attention.self.query",
    key="attention.self.key",
    value="attention.self.value",
    project="attention.output.dense",
    attention_norm="attention.output.LayerNorm",
    widen="intermediate.dense",
    narrow="output.dense",
    output_norm="output.LayerNorm",
)
_DISTILBERT = _Layout(
    layers="transformer.layer",
    query="attention.q_lin",
    key="attention.k_lin",
    value="attention.v_lin",
    project="attention.out_lin",
    attention_norm="sa_layer_norm",
    widen="ffn.lin1",
    narrow="ffn.lin2",
    output_norm="output_layer_norm",
)
_LAYOUTS = {
    "bert": _BERT,
    "camembert": _BERT,
    "distilbert": _DISTILBERT,
    "electra": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
}


def is_like_bert(model: PreTrainedModel) -> bool:
    """Return whether the model's layers are built as BERT's are, so that `PackedBert` can run it."""
    config = model.config.to_dict()
    return (
        config["model_type"] in _LAYOUTS
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("embedding_size", model.config.hidden_size) == model.config.hidden_size
        and not config.get("is_decoder")
    )


def can_pack_in_int8(model: PreTrainedModel) -> bool:
    """Return whether the model's heads and linear layers have sizes that the 8-bit loops can take."""
    widths = [part.in_features for part in model.modules() if isinstance(part, torch.nn.Linear)]
    return fits_int8(model.config.hidden_size // model.config.num_attention_heads, *widths)


class PackedBert:
    """A forward pass through the first `depth` layers of a model that `is_like_bert`."""

    def __init__(self, model: PreTrainedModel, depth: int, precision: Precision) -> None:
        layout = _LAYOUTS[model.config.model_type]
        self._model: Any = model
        self._dtype = state_type(precision)
        self._layers = [_Layer(layer, layout, precision) for layer in attrgetter(layout.layers)(model)[:depth]]

    def __call__(self, batch: Sequence[Pieces], layers: Sequence[int]) -> list[torch.Tensor]:
        """Return for each layer the hidden states of all target pieces, in the batch's order."""
        device = self._model.device
        ids, lengths, target_places = end_to_end(batch)
        sentences = Sentences(lengths, self._model.config.num_attention_heads, device)
        # Targets may overlap, so each piece is computed once, and `order` then repeats it as needed.
        targets, order = (to_device(rows, device) for rows in np.unique(target_places, return_inverse=True))

        hidden = self._embed(ids, lengths)
        target_states = [hidden[targets]]
        deepest = max(layers)
        for number, layer in enumerate(self._layers[:deepest], start=1):
            attended = layer.query_key_value(hidden, targets).attended(sentences)
            if number == deepest:  # no later attention will look at the other pieces
                target_states.append(layer.finish(hidden[targets], attended[targets], None))
            else:
                hidden = layer.finish(hidden, attended, targets)
                target_states.append(hidden[targets])
        return [target_states[layer][order].float() for layer in layers]

    def _embed(self, ids: Integers, lengths: Integers) -> torch.Tensor:
        """Return the states at layer 0, a row for each piece of the sentences that lie end to end."""
        model = self._model
        sentence_starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
        positions = np.arange(len(ids)) - sentence_starts + first_position(model)
        input_ids = to_device(ids, model.device)[None]
        options = {"position_ids": to_device(positions, model.device)[None]}
        if model.config.model_type != "distilbert":
            options["token_type_ids"] = torch.zeros_like(input_ids)
        return model.embeddings(input_ids, **options)[0].to(self._dtype)


class _Layer:
    """The weights of one transformer layer, in the arithmetic of a precision."""

    def __init__(self, layer: torch.nn.Module, layout: _Layout, precision: Precision) -> None:
        def linear(*names: str) -> Callable[..., Any]:
            """Return one linear layer that gives the outputs of the named ones side by side."""
            parts = [attrgetter(name)(layer) for name in names]
            weight = torch.cat([part.weight for part in parts])
            bias = torch.cat([part.bias for part in parts])
            return Int8Linear(weight, bias) if precision == "int8" else FloatLinear(weight, bias, precision)

        def norm(name: str) -> torch.nn.LayerNorm:
            return deepcopy(attrgetter(name)(layer)).to(state_type(precision))

        self.query_key_value = linear(layout.query, layout.key, layout.value)
        self._project = linear(layout.project)
        self._attention_norm = norm(layout.attention_norm)
        self._widen = linear(layout.widen)
        self._narrow = linear(layout.narrow)
        self._output_norm = norm(layout.output_norm)

    def finish(self, hidden: torch.Tensor, attended: torch.Tensor, targets: torch.Tensor | None) -> torch.Tensor:
        """Return the layer's output, given its input and the result of attention. `targets` is None if all rows are."""
        hidden = self._project(attended, targets).normed(hidden, self._attention_norm)
        widened = self._widen(hidden, targets).gelu()
        return self._narrow(widened, targets).normed(hidden, self._output_norm)
