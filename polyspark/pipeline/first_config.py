"""Writes the commented config of `polyspark init`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from polyspark.config.defaults import DEFAULT_MODEL
from polyspark.config.file import build_config, for_one_corpus
from polyspark.corpus.formats.table import FORMATS
from polyspark.errors import PolysparkError, without_credentials
from polyspark.io.files import absolute, named_errors
from polyspark.pipeline.first_look import first_settings

_EXAMPLE = {
    "output": "runs/example",
    "corpora": [{"path": "texts", "format": "text"}],
    "targets": {"words": ["freeze", "jump"]},
}
# The keys in the order of the file, each with its comment and an example of it.
_KEYS: dict[str, tuple[str, Any]] = {
    "output": ("The folder for the results, among them report.html. Paths start at the working directory.", None),
    "language": ("An ISO 639 code. For any but en and de, name an encoder too.", "en"),
    "corpora": (f"A path is a file, a folder or a pattern. The formats are {', '.join(FORMATS)}.", None),
    "targets": (
        "Lemmas, as words or in a file; or min_count, for all that are so common. pos is verb unless set.",
        None,
    ),
    "sample": ("The most uses of each target that its senses are found from.", {"per_target": 100}),
    "encoder": ("A Hugging Face name or a folder.", {"model": "google-bert/bert-base-multilingual-cased"}),
    "models": ("How senses are found. Several models can be compared in one run.", [DEFAULT_MODEL]),
    "evaluate": ("Gold data to score the models on.", {"classes": "classes.txt"}),
    "spark": ("Read the corpora on Spark, and not on this machine's cores alone.", {"master": "local[*]"}),
    "ray": ("Encode and induce on Ray.", {"address": "auto"}),
}


def write_first_config(location: str, corpus: str | None, words: Sequence[str], overrides: Sequence[str]) -> None:
    """Write a config with what is known filled in, and the other usual settings as comments. Replace no file."""
    settings = first_settings(corpus, words, overrides) if corpus else dict(_EXAMPLE)
    settings["targets"] = {"words": list(words)} if words else _EXAMPLE["targets"]
    build_config(settings, for_one_corpus(overrides))  # puts the overrides into the settings, and checks them
    settings = without_credentials(settings)

    paragraphs = ["# Settings for `polyspark run`. To use one that is commented out, remove the # before it."]
    for key, (comment, example) in _KEYS.items():
        entry = _entry(key, settings[key]) if key in settings else f"# {_entry(key, example)}"
        paragraphs.append(f"# {comment}\n{entry}")
    paragraphs += [_entry(key, value) for key, value in settings.items() if key not in _KEYS]
    path = Path(absolute(location))
    if path.exists():
        raise PolysparkError(f"{location}: the file exists; name another with --config")
    with named_errors(location), path.open("x", encoding="utf-8") as file:
        file.write("\n\n".join(paragraphs) + "\n")


def _entry(key: str, value: Any) -> str:
    """Return a setting as YAML: on one line, except that each corpus has its own."""
    if key == "corpora":
        return "corpora:" + "".join(f"\n  - {_inline(corpus)}" for corpus in value)
    return f"{key}: {_inline(value)}"


def _inline(value: Any) -> str:
    as_list = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf)
    return as_list.strip()[1:-1]
