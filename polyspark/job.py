"""What every stage of one command shares."""

from dataclasses import dataclass, field

from polyspark.config import Config
from polyspark.progress import Progress, silent
from polyspark.store.folder import RunFolder
from polyspark.store.records import Counters


@dataclass(frozen=True)
class Job:
    config: Config
    progress: Progress = silent
    counters: Counters = field(default_factory=Counters)
    scanned: set[str] = field(default_factory=set)  # the keys of the files, each of which counts once

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.config.output)
