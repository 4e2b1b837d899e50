"""From a list of sentences to senses, with no config file."""

import json
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from typing import Any

from polyspark.config.file import build_config
from polyspark.errors import PolysparkError
from polyspark.pipeline.stages import run_pipeline
from polyspark.run import Run
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder


def run_on_sentences(
    sentences: Iterable[str], targets: dict[str, Any], output: str | None, settings: dict[str, Any]
) -> Run:
    """Store sentences as a raw-text corpus in the run's folder, and run every stage on them."""
    if isinstance(sentences, str):
        raise PolysparkError("find_senses takes a list of sentences, not one string")
    content = "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(sentences)).encode()
    folder = RunFolder.at(output or tempfile.mkdtemp(prefix="polyspark-"))
    try:
        name = f"sentences/{fingerprint(content)}.jsonl"  # the same sentences are not read again
        corpus = {
            "name": "sentences",
            "path": f"{folder.location}/{name}",
            "format": "text",
            **settings.pop("corpus", {}),
        }
        config = build_config({**settings, "output": folder.location, "corpora": [corpus], "targets": targets})
        folder.claim()
        if not folder.exists(name):
            folder.write(name, content)
        run = run_pipeline(config)
    except BaseException:
        if output is None:
            shutil.rmtree(folder.location)
        raise
    if output is None:
        weakref.finalize(run, shutil.rmtree, folder.location, ignore_errors=True)
    return run
