"""Loads a tokenizer and its network through transformers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from tokenizers import Tokenizer

from polyspark.errors import PolysparkError

Loaded = TypeVar("Loaded")


class Pretrained(NamedTuple):
    tokenizer: Tokenizer
    network: transformers.PreTrainedModel
    most_pieces: int


def load_pretrained(name: str, revision: str | None) -> Pretrained:
    return load_with(_load, name, revision)


def load_with(load: Callable[..., Loaded], name: str, revision: str | None) -> Loaded:
    """`load` gets a name or folder, and the options of `from_pretrained`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # The cache comes first, because on a worker with no network asking the hub takes minutes to fail.
    cached = try_to_load_from_cache(name, "config.json", revision=revision) if revision else None
    for source in [str(Path(cached).parent), name] if isinstance(cached, str) else [name]:
        try:
            return load(source, revision=revision, trust_remote_code=False)
        except (OSError, ValueError, SafetensorError) as error:
            failure = error
    raise PolysparkError(f"cannot load the encoder {name}: {' '.join(str(failure).split())}") from failure


def _load(name: str, **options: Any) -> Pretrained:
    wrapper = transformers.AutoTokenizer.from_pretrained(name, **options)
    tokenizer = getattr(wrapper, "backend_tokenizer", None)
    if tokenizer is None:
        raise ValueError("its tokenizer gives no character offsets, which finding the verb's pieces needs")
    if len(wrapper) <= len(wrapper.all_special_tokens):  # what transformers makes of missing files
        raise ValueError("its tokenizer's files are missing")
    tokenizer.no_truncation()
    tokenizer.no_padding()
    network = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **options)

    limit = getattr(network.config, "max_position_embeddings", 512) - first_position(network)
    return Pretrained(tokenizer, network.requires_grad_(False), min(limit, wrapper.model_max_length))


def first_position(network: transformers.PreTrainedModel) -> int:
    """RoBERTa counts from after its padding index."""
    positions = getattr(getattr(network, "embeddings", None), "position_embeddings", None)
    padding = getattr(positions, "padding_idx", None)
    return 0 if padding is None else padding + 1
