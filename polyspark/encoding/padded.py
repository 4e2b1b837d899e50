"""The general path: any Hugging Face encoder, run by transformers itself in float32."""

from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from polyspark.encoding.pieces import Pieces

_CAN_STOP_EARLY = {"bert", "distilbert", "electra", "modernbert", "roberta", "xlm-roberta"}


class PaddedModel:
    def __init__(self, model: PreTrainedModel, depth: int) -> None:
        stacks = [
            module
            for module in model.modules()
            if isinstance(module, torch.nn.ModuleList) and len(module) == model.config.num_hidden_layers
        ]
        # These run whatever their one stack of layers holds. One layer more than needed is kept,
        # because a final norm, where a model has one, is applied to the last hidden state.
        if len(stacks) == 1 and model.config.model_type in _CAN_STOP_EARLY:
            del stacks[0][depth + 1 :]
        self._model = model

    def __call__(self, batch: Sequence[Pieces], layers: Sequence[int]) -> list[torch.Tensor]:
        """For each layer, the hidden states of all target pieces, in the batch's order."""
        rows = [torch.tensor(pieces.ids) for pieces in batch]
        ids = pad_sequence(rows, batch_first=True, padding_value=self._model.config.pad_token_id or 0)
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        device = self._model.device
        output = self._model(input_ids=ids.to(device), attention_mask=mask.to(device), output_hidden_states=True)
        sentences = [row for row, pieces in enumerate(batch) for _ in pieces.target]
        positions = [position for pieces in batch for position in pieces.target]
        return [output.hidden_states[layer][sentences, positions] for layer in layers]
