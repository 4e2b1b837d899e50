"""From a YAML file and KEY=VALUE overrides to checked settings."""

import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from polyspark.config.section import BACKSLASH_ADVICE
from polyspark.config.settings import Config
from polyspark.errors import PolysparkError, without_credentials
from polyspark.io.files import absolute, read_text

_MOST_BYTES, _MOST_VALUES, _DEEPEST = 1 << 20, 500_000, 20
_TOO_DEEP = f"settings are nested deeper than the limit of {_DEEPEST}"


class _Loader(yaml.SafeLoader):
    """Leaves values as text for the settings to convert: to YAML the language `no` and the word `on` are booleans."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_document(self, node: yaml.Node) -> Any:
        """Refuse a document that is too deep or too large. An alias counts each time that it is used."""
        nodes = [(node, 0)]
        for each, depth in nodes:
            nodes += [(child, depth + 1) for child in _children(each)]
            if depth > _DEEPEST:
                raise yaml.YAMLError(_TOO_DEEP)
            if len(nodes) > _MOST_VALUES:
                raise yaml.YAMLError(f"its aliases make more values than the limit of {_MOST_VALUES:,}")
        return super().construct_document(node)


def _children(node: yaml.Node) -> list[yaml.Node]:
    """Return the nodes directly within a node. Refuse a key that is set twice."""
    if not isinstance(node, yaml.MappingNode):
        return node.value if isinstance(node, yaml.SequenceNode) else []
    seen = set()
    for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
        if key.value in seen:  # YAML would keep only the last
            raise yaml.YAMLError(f"{key.value!r} is set a second time in line {key.start_mark.line + 1}")
        seen.add(key.value)
    return [child for pair in node.value for child in pair]


def _parse(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except RecursionError as error:
        raise yaml.YAMLError(_TOO_DEEP) from error


def load_config(path: str | Path, overrides: Sequence[str] = ()) -> Config:
    """Read a YAML file of settings, and apply KEY=VALUE overrides to it."""
    try:
        settings = _parse(read_text(absolute(str(path)), _MOST_BYTES))
    except yaml.YAMLError as error:
        raise PolysparkError(f"{path}: not valid YAML: {_cause(error)}") from None
    if not isinstance(settings, dict):
        raise PolysparkError(f"{path}: a config holds keys and values, such as 'output: runs/example'")
    return build_config(settings, overrides, source=str(path))


def _cause(error: yaml.YAMLError) -> str:
    """Say what is wrong and where. YAML's own message quotes a part of the line, which may be of a secret."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return " ".join(str(error).split())
    place = f"line {error.problem_mark.line + 1}, column {error.problem_mark.column + 1}"
    advice = f"; {BACKSLASH_ADVICE}" if "escape" in str(error.problem) else ""
    return f"{', '.join(filter(None, [error.context, error.problem]))}, in {place}{advice}"


def build_config(settings: dict[str, Any], overrides: Sequence[str] = (), *, source: str = "config") -> Config:
    """Check settings and their KEY=VALUE overrides. An error names the `source`, the key and the cause."""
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
            cause += f", got {reprlib.repr(without_credentials(problem['input']))}"
        raise PolysparkError(": ".join(filter(None, [source, place, cause]))) from None  # the cause quotes the input


def for_one_corpus(overrides: Sequence[str]) -> list[str]:
    """Return the overrides of a command with a single corpus, in which `corpus.KEY` is short for `corpora.0.KEY`."""
    return [f"corpora.0.{each.removeprefix('corpus.')}" if each.startswith("corpus.") else each for each in overrides]


def _apply(override: str, settings: dict[str, Any]) -> None:
    """Set a dotted key, in which a number picks an item of a list: corpora.0.path=…"""
    dotted, equals, text = override.partition("=")
    if not equals or "://" in dotted:
        raise PolysparkError(f"{override!r} is not of the form KEY=VALUE")
    try:
        value = _parse(text)
    except yaml.YAMLError as error:
        if text.startswith(("[", "{")):
            raise PolysparkError(f"{dotted}: the value is not valid YAML: {_cause(error)}") from None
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
