"""Tagging, as the driver sees it: have the missing parts made, then join each file's."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from polyspark.config import Config
from polyspark.config_file import build_config
from polyspark.corpus.formats import FORMATS
from polyspark.corpus.listing import list_files
from polyspark.corpus.splits import group_splits, split_files, text_bytes
from polyspark.engines.choice import induction_engine
from polyspark.errors import PolysparkError
from polyspark.files import absolute
from polyspark.progress import Progress, silent
from polyspark.run import Run
from polyspark.senses.picking import picker_of
from polyspark.skipped import Skipped
from polyspark.store.fingerprint import fingerprint
from polyspark.store.lock import sole_writer
from polyspark.tagging.output import Output
from polyspark.tagging.worker import OutputFormat, TagTask

_VERSION = 1
_SPLIT_BYTES = 4 << 20  # a minute or two of encoding on a laptop, which is what an interruption loses
_TASKS_PER_WORKER = 4


@dataclass
class Tagged:
    output: str
    files: int  # all that the output holds
    uses: int  # tagged by this command
    skipped: Skipped


def tag_corpus(
    run: Run,
    corpus: str,
    output: str | None = None,
    *,
    format: OutputFormat | None = None,
    model: str | None = None,
    layer: int | None = None,
    overrides: Sequence[str] = (),
    progress: Progress = silent,
) -> Tagged:
    inventory, config = run.inventory(model, layer), _config_for(run, corpus, overrides)
    location = absolute(output or f"{run.folder.location}/tagged/{config.corpora[0].name}")
    out = Output(location, format)
    files, _ = list_files(config)
    if any(file.location.startswith(f"{location}/") or file.location == location for file in files) or (
        location.startswith(f"{config.corpora[0].path}/") and not location.startswith(f"{config.output}/")
    ):
        raise PolysparkError(f"{location}: the output and the corpus must not lie in one another")
    picker = picker_of(config, run.induction, inventory).reading(
        {file.corpus.name: file.word_classes for file in files}
    )
    settings = fingerprint(_VERSION, inventory.model_dump(), out.format)
    names, parts = out.names(files), out.parts(settings)
    keys = {name: fingerprint(settings, [file.key for file in members]) for name, members in names.items()}
    result = Tagged(location, len(names), 0, Skipped())

    with sole_writer(out.state), closing(induction_engine(config)) as engine:
        todo = {name: split_files(names[name], _SPLIT_BYTES) for name in names if not out.is_done(name, keys[name])}
        stored = set(parts.names(""))
        if left := [split for splits in todo.values() for split in splits if split.key not in stored]:
            advance = progress("Tagging", text_bytes(left), "bytes")
            task = TagTask(
                parts, picker, [], out.format, config.seed, engine.threads, advance if engine.in_process else None
            )
            groups = group_splits(left, engine.workers * _TASKS_PER_WORKER, least_bytes=_SPLIT_BYTES)
            for done, tally in engine.map(TagTask.run, [replace(task, splits=splits) for splits in groups]):
                advance(0 if task.advance else text_bytes(done.splits))
                result.uses += tally.uses
                result.skipped.merge(tally.skipped)
        for name, splits in todo.items():
            out.assemble(name, keys[name], parts, splits)
    return result


def _config_for(run: Run, corpus: str, overrides: Sequence[str]) -> Config:
    """The run's settings with one corpus: one of its own by name, or a path. `corpus.KEY=VALUE` sets its keys."""
    own: list[dict[str, Any]] = run.manifest.settings["corpora"]
    settings = next((each for each in own if corpus == each["name"] or absolute(corpus) == each["path"]), None)
    if settings is None:
        stated = [override.partition("=")[2].lower() for override in overrides if override.startswith("corpus.format=")]
        suffixes = {suffix.lower() for suffix in PurePosixPath(corpus).suffixes}
        # The run's own formats come first, as several formats share a suffix.
        formats = [*(each["format"] for each in own), "text", *FORMATS]
        fitting = [name for name in formats if suffixes & set(FORMATS[name].suffixes)]
        format = (stated or fitting or formats)[0]
        like = next((each for each in own if each["format"] == format), {})
        settings = {key: value for key, value in like.items() if key not in ("name", "encoding")}
        settings |= {"path": corpus, "format": format}
    overrides = [
        f"corpora.0.{each.removeprefix('corpus.')}" if each.startswith("corpus.") else each for each in overrides
    ]
    return build_config(run.manifest.settings | {"output": run.folder.location, "corpora": [settings]}, overrides)
