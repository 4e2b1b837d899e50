"""From a list of sentences or a table to senses, with no config file."""

import logging
import shutil
from typing import Any

from polyspark.config.file import build_config
from polyspark.errors import PolysparkError
from polyspark.pipeline.rows.found import FoundSenses, temporary_folder
from polyspark.pipeline.rows.given import take
from polyspark.pipeline.stages import run_pipeline
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder

log = logging.getLogger(__name__)

_MOST_WARNINGS = 10  # of each kind


def run_on_sentences(
    sentences: Any, targets: dict[str, Any], output: str | None, text_column: str | None, settings: dict[str, Any]
) -> FoundSenses:
    """Store sentences as a corpus in the run's folder, and run every stage on them."""
    own_settings = dict(settings.pop("corpus", {}))
    given = take(sentences, own_settings.pop("text_column", text_column))
    folder = RunFolder.at(output or temporary_folder())
    name = f"sentences/{fingerprint(given.content)}{given.suffix}"  # the same sentences are not read again
    corpus = {"name": "sentences", "path": f"{folder.location}/{name}", **given.settings, **own_settings}
    try:
        config = build_config({**settings, "output": folder.location, "corpora": [corpus], "targets": targets})
        folder.claim()
        if not folder.exists(name):
            folder.write(name, given.content)
        sample = run_pipeline(config).sample
    except BaseException as error:
        if output is None:
            shutil.rmtree(folder.location)
        if isinstance(error, PolysparkError) and corpus["path"] in str(error):  # the user knows of no such file
            what = "the sentences" if given.texts is not None else "the table (whose header is row 1)"
            raise PolysparkError(str(error).replace(corpus["path"], what)) from None
        raise
    for warning in sample.warnings(_MOST_WARNINGS):
        log.warning("%s", warning)
    for what, tally in sample.skipped.root.items():
        log.warning(
            "Skipped %s: %d (first: %s)", what, tally.count, tally.example.replace(name.rpartition("/")[2], "table")
        )
    return FoundSenses(folder.location, given, name, is_temporary=output is None)
