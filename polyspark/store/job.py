"""What every stage of one command shares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from polyspark.config.settings import Config
from polyspark.progress import Progress, silent
from polyspark.store import unfinished
from polyspark.store.contents import Contents
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import Record, RunFolder
from polyspark.store.records import Counters, Stage, Unfinished
from polyspark.store.repair import forget_broken_work


@dataclass
class Job:
    """One command on one run: its settings, its counters, and the run's files as the command found them."""

    config: Config
    until: Stage = "evaluate"
    progress: Progress = silent
    accept_loss: bool = False  # whether the user has confirmed that a corpus is meant to have shrunk
    counters: Counters = field(default_factory=Counters)
    scanned: set[str] = field(default_factory=set)  # the keys of the files, each of which counts once
    _begun: str | None = None  # the record which says that this command is unfinished

    @property
    def folder(self) -> RunFolder:
        """The run's folder."""
        return RunFolder(self.config.output)

    @cached_property
    def contents(self) -> Contents:
        """The run's files. A command that writes must hold the lock before it first asks for them."""
        return Contents(self.folder)

    @property
    def has_worked(self) -> bool:
        """Whether any stage had to be made."""
        return self._begun is not None

    def once(self, name: str, kind: type[Record], make: Callable[[], Record]) -> Record:
        """Return a stage's record. It is made unless it is stored, with all the files that it needs."""
        record = self.contents.read_whole(name, kind)
        if record is None:
            if not self.has_worked:
                self._begun = unfinished.begin(self.contents, self._command)
                forget_broken_work(self.contents)
            record = make()
            self.folder.write_record(name, record)
        return record

    def finish(self, *, has_new_result: bool) -> None:
        """Record that the command has published."""
        unfinished.settle(self.contents, self._command, has_new_result=has_new_result)
        if self._begun:
            self.folder.delete(self._begun)

    @property
    def _command(self) -> Unfinished:
        return Unfinished(until=self.until, settings=fingerprint(self.config.stored_form()))
