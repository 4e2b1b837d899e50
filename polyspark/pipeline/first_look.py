"""The settings of a run that is given only a path and some words."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from polyspark.config.file import build_config, for_one_corpus
from polyspark.config.settings import Config
from polyspark.corpus.formats.table import format_named
from polyspark.corpus.guessing import guess_settings
from polyspark.corpus.listing import files_under
from polyspark.errors import PolysparkError, without_credentials
from polyspark.io.files import stat
from polyspark.languages.dictionary import is_known
from polyspark.run import Run

_LINES_OF_A_CONCORDANCE = 1000  # for each target; its user has chosen them, and wants all to count
_WORDS_IN_A_NAME = 3
_LEAST_ENGLISH = 0.6  # share of the words in lower case
_FEWEST_WORDS = 20


def first_settings(path: str, words: Sequence[str], overrides: Sequence[str]) -> dict[str, Any]:
    """Return the settings for a corpus as far as its files show them. The overrides only inform the guess."""
    settings: dict[str, Any] = {"output": default_output(path, words), "targets": {"words": list(words) or ["word"]}}
    # Only a checked config gives the overrides their meaning.
    stated = build_config(settings | {"corpora": [{"path": path, "format": ""}]}, for_one_corpus(overrides))
    [corpus] = stated.corpora
    files = files_under(corpus.path, stated.output)
    if not files:
        raise PolysparkError(f"{path}: there is no file here")
    suffixes = Counter(PurePosixPath(location).suffix.lower() for location in files)
    typical = next(each for each in files if PurePosixPath(each).suffix.lower() == suffixes.most_common(1)[0][0])
    guessed = guess_settings(typical, corpus.encoding, stated.language)
    if corpus.format not in ("", guessed["format"]):
        guessed = {"format": corpus.format}
        return settings | {"corpora": [{"path": path, **guessed}]}

    format = format_named(guessed["format"])
    is_folder = typical != corpus.path and not re.search(r"[*?\[]", path) and not stat(corpus.path).is_file
    if is_folder and not any(suffix in format.suffixes for suffix in PurePosixPath(typical.lower()).suffixes):
        path = f"{path.rstrip('/')}/**/*{PurePosixPath(typical).suffix}"
        guessed["name"] = corpus.name
    if format.needs_targets:
        settings["sample"] = {"per_target": _LINES_OF_A_CONCORDANCE}
    return settings | {"corpora": [{"path": path, **guessed}]}


def first_config(path: str, words: Sequence[str], overrides: Sequence[str]) -> Config:
    """Return the config that finds the senses of some words in a file, a folder or a pattern."""
    return build_config(first_settings(path, words, overrides), for_one_corpus(overrides))


def default_output(path: str, words: Sequence[str]) -> str:
    """Return a folder under runs/ that is named after the corpus and the words."""
    parts = [part for part in re.split(r"[/\\]", without_credentials(path)) if part.strip(".") and "*" not in part]
    corpus = parts[-1].partition(".")[0] if parts else "corpus"
    name = "-".join([corpus, *words[:_WORDS_IN_A_NAME]])
    return "runs/" + re.sub(r'[\s<>:"/\\|?*,]+', "_", name)[:60]


def check_is_english(run: Run) -> None:
    """Refuse a sample that is plainly not English, which is the language of a run that names none."""
    texts = run.contexts()["text"][:200].to_pylist()
    words = [word for text in texts for word in text.split()[:50] if word.isalpha() and not word.istitle()]
    if len(words) >= _FEWEST_WORDS and sum(is_known(word, "en") for word in words) < _LEAST_ENGLISH * len(words):
        raise PolysparkError(
            f"the text does not look like English ({texts[0][:60]!r}); name its language, as in --language de"
        )
