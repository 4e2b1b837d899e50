"""A small model-written corpus and gold classes, and the settings that run the whole job on them."""

from collections.abc import Sequence
from pathlib import Path

from polyspark.config.file import build_config
from polyspark.config.settings import Config


def demo_config(output: str, overrides: Sequence[str] = ()) -> Config:
    """Return the settings that run five models on the demo's corpus, and score them on its classes."""
    here = Path(__file__).parent
    settings = {
        "output": output,
        "corpora": [{"name": "demo", "path": str(here / "corpus.conllu"), "format": "conllu"}],
        "models": ["random", "decont", "aggr", "mpro", "adaptive"],
        "evaluate": {"classes": str(here / "classes.txt"), "k_range": [3, 12]},
    }
    return build_config(settings, overrides, source="demo")
