"""The result of `find_senses`."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from polyspark.config.file import build_config
from polyspark.corpus.listing import CorpusFile, list_files, with_phrasal_verbs, with_targets
from polyspark.pipeline.rows.frames import with_columns
from polyspark.pipeline.rows.given import Given
from polyspark.pipeline.rows.senses import RowUse, concordance_uses, senses_of, text_uses
from polyspark.run import Run
from polyspark.store.skipped import Skipped


class FoundSenses(Run):
    """A run that knows the rows which it was made from. One in a temporary folder takes that along when pickled."""

    def __init__(self, location: str, given: Given, file_name: str, *, is_temporary: bool) -> None:
        super().__init__(location)
        self._given, self._file_name, self._is_temporary = given._replace(content=b""), file_name, is_temporary
        if is_temporary:
            weakref.finalize(self, _remove, location, os.getpid())

    def rows(self, model: str | None = None, layer: int | None = None) -> Any:
        """Return the rows that were given, in the same kind of table, with the `lemma`, `form` and `sense_id` of each.

        A row with several uses comes once for each, and a row with none has nulls.
        """
        uses = self._uses()
        words = {"lemma": [use.lemma for use in uses], "form": [use.text[use.start : use.end] for use in uses]}
        added = senses_of(self, uses, model, layer)
        for position, (name, values) in enumerate(words.items()):
            added = added.add_column(position, name, pa.array(values, pa.string()))

        uses_of_row: list[list[int | None]] = [[] for _ in range(len(self._given.frame))]
        for number, use in enumerate(uses):
            uses_of_row[use.row].append(number)
        pairs = [(row, number) for row, numbers in enumerate(uses_of_row) for number in numbers or [None]]
        numbers = pa.array([number for _, number in pairs], pa.int64())
        return with_columns(self._given.frame, [row for row, _ in pairs], added.take(numbers))

    def _uses(self) -> list[RowUse]:
        """Return the uses in the order in which they stand in the rows."""
        if self._given.texts is None:
            _, uses = concordance_uses(self._file(), Skipped())
            return [use._replace(row=use.row - 1) for use in uses]  # the file's first row is its header
        texts = [" ".join(text.split()) for text in self._given.texts]
        return sorted(
            text_uses(self, self._file()), key=lambda use: (use.row, texts[use.row].find(use.text), use.start)
        )

    def _file(self) -> CorpusFile:
        corpus = self.settings["corpora"][0] | {"path": f"{self.folder.location}/{self._file_name}"}
        files, _ = list_files(build_config(self.settings | {"corpora": [corpus]}))
        return with_targets(with_phrasal_verbs(files, self.sample.phrasal_verbs), self.sample.counts)[0]

    def __reduce__(self) -> tuple[Callable[..., "FoundSenses"], tuple[Any, ...]]:
        stored = None
        if self._is_temporary:
            folder = Path(self.folder.location)
            stored = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        return _restore, (self.folder.location, stored, self._given, self._file_name)


def temporary_folder() -> str:
    """Return a new folder for a run that has no `output`."""
    return tempfile.mkdtemp(prefix="polyspark-")


def _restore(location: str, stored: dict[str, bytes] | None, given: Given, file_name: str) -> FoundSenses:
    if stored is not None:
        location = temporary_folder()
        for name, content in stored.items():
            Path(location, name).parent.mkdir(parents=True, exist_ok=True)
            Path(location, name).write_bytes(content)
    return FoundSenses(location, given, file_name, is_temporary=stored is not None)


def _remove(location: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave its parent's folder alone
        shutil.rmtree(location, ignore_errors=True)
