"""All of a run's gold sets, read and checked before any long work."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from polyspark.config.settings import Config
from polyspark.errors import without_credentials
from polyspark.evaluation.tasks.base import Task
from polyspark.evaluation.tasks.table import TASKS, task_class


@dataclass(frozen=True)
class GoldSets:
    """Every evaluation task by its name, each with the gold sets that the run has for it."""

    tasks: dict[str, Task[Any]]

    def words(self) -> set[str]:
        """Return the lemmas of all the gold sets."""
        return {word for task in self.tasks.values() for word in task.words()}

    def with_phrasal_verbs(self, phrasal_verbs: Sequence[str]) -> "GoldSets":
        """Return the gold sets as they are read where these phrasal verbs are targets."""
        if not phrasal_verbs:
            return self  # a tagged corpus need not be read again
        tasks = {
            name: replace(task, golds=[gold.with_phrasal_verbs(phrasal_verbs) for gold in task.golds])
            for name, task in self.tasks.items()
        }
        return GoldSets(tasks)

    def check_coverage(self, targets: Collection[str], vocabulary: Collection[str]) -> None:
        """Refuse a gold set that has too few of the targets that occur, or of the lemmas that will have a vector."""
        for task in self.tasks.values():
            task.check_coverage(targets, vocabulary)


def read_gold_sets(config: Config) -> GoldSets:
    """Read all the gold sets that a config names."""
    files = {name: task_class(name).gold_files(config.evaluate) for name in TASKS}
    short_names = _short_names([file.path for of_task in files.values() for file in of_task])
    tasks = {}
    for name, of_task in files.items():
        task = task_class(name)
        tasks[name] = task([task.read_gold(file, short_names[file.path], config) for file in of_task])
    return GoldSets(tasks)


def _short_names(locations: Sequence[str]) -> dict[str, str]:
    """Return a name for each location: the shortest ends of the paths that tell them apart."""
    paths = {location: tuple(without_credentials(location).rstrip("/").split("/")) for location in locations}
    distinct = set(paths.values())
    length = 1
    while len({path[-length:] for path in distinct}) < len(distinct):
        length += 1
    return {location: "/".join(path[-length:]) for location, path in paths.items()}
