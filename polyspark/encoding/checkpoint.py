"""Which weights an encoder's name stands for, found without loading torch."""

import json
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from polyspark.config import EncoderSettings
from polyspark.errors import PolysparkError
from polyspark.store.fingerprint import fingerprint

_DEPTH_KEYS = ("num_hidden_layers", "n_layers", "n_layer")


@dataclass(frozen=True)
class Checkpoint:
    model: str
    revision: str | None  # the hub's commit; None for a folder
    identity: str
    depth: int


def find_checkpoint(settings: EncoderSettings) -> Checkpoint:
    """Pin the model to its present weights."""
    model = settings.model
    if Path(model).is_dir():
        config_file = Path(model, "config.json")
        if not config_file.is_file():
            raise PolysparkError(f"encoder.model: {model} holds no config.json, so it is no saved model")
        files = sorted((p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in Path(model).iterdir())
        pinned: tuple[str, str | None, str] = str(Path(model).absolute()), None, fingerprint(files)
    else:
        config_file = _config_from_hub(model, settings.revision)
        commit = config_file.parent.name
        pinned = model, commit, f"{model}@{commit}"

    config = json.loads(config_file.read_bytes())
    depth = next((config[key] for key in _DEPTH_KEYS if key in config), None)
    if depth is None or config.get("is_encoder_decoder"):
        raise PolysparkError(f"encoder.model: {model} is not a plain text encoder, such as BERT")
    return Checkpoint(*pinned, depth)


def _config_from_hub(model: str, revision: str | None) -> Path:
    try:
        # The cache comes first: a rerun works offline, and a new upload does not undo stored vectors.
        cached = try_to_load_from_cache(model, "config.json", revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, "config.json", revision=revision))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise PolysparkError(
            f"encoder.model: {model} is neither a folder nor a model that Hugging Face serves ({cause})"
        ) from error
