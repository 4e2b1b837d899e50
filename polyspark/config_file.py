"""From a YAML file and KEY=VALUE overrides to checked settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from polyspark.config import Config
from polyspark.errors import PolysparkError


def load_config(path: str | Path, overrides: Sequence[str] = ()) -> Config:
    try:
        settings = yaml.safe_load(Path(path).read_bytes())
    except OSError as error:
        raise PolysparkError(f"{path}: cannot read the config: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise PolysparkError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict):
        raise PolysparkError(f"{path}: a config holds keys and values, such as 'output: runs/example'")
    return build_config(settings, overrides, source=str(path))


def build_config(settings: dict[str, Any], overrides: Sequence[str] = (), *, source: str = "config") -> Config:
    for override in overrides:
        _apply(override, settings)
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "model_type":
            cause = "should hold keys and values"
        if problem["type"] not in ("value_error", "missing"):
            cause += f", got {problem['input']!r}"
        raise PolysparkError(": ".join(filter(None, [source, place, cause]))) from error


def _apply(override: str, settings: dict[str, Any]) -> None:
    """Set a dotted key, in which a number picks an item of a list: corpora.0.path=…"""
    dotted, equals, text = override.partition("=")
    if not equals:
        raise PolysparkError(f"{override!r} is not of the form KEY=VALUE")
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        if text.startswith(("[", "{")):
            raise PolysparkError(f"{override!r}: the value is not valid YAML") from error
        value = text  # such as *.conllu, which YAML takes for an alias

    def assign(node: Any, keys: list[str]) -> Any:
        if not keys:
            return value
        key, *deeper = keys
        if not isinstance(node, list):
            node = node if isinstance(node, dict) else {}
            return {**node, key: assign(node.get(key), deeper)}
        if not key.isdecimal() or int(key) >= len(node):
            raise PolysparkError(f"{override!r}: {key!r} is no position in a list of {len(node)}; the first is 0")
        return [assign(item, deeper) if position == int(key) else item for position, item in enumerate(node)]

    settings.update(assign(settings, dotted.split(".")))
