"""A model as the evaluation tasks get it."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from polyspark.classes.forming import space_of
from polyspark.classes.space import SenseSpace
from polyspark.evaluation.uses import GoldUses
from polyspark.models.table import model_named
from polyspark.senses.lexicon import Lexicon
from polyspark.store.job import Job
from polyspark.store.records import InductionRecord, Inventory, SampleRecord

Value = TypeVar("Value")


class Candidate:
    """One model's senses at one layer, with all of the run that a task needs to score them.

    All the candidates of one evaluation are given the same `shared`, in which baselines' results are kept.
    """

    def __init__(
        self,
        job: Job,
        sample: SampleRecord,
        induction: InductionRecord,
        inventory: Inventory,
        uses: GoldUses,
        shared: dict[Hashable, Any],
    ) -> None:
        self.config = job.config
        self.sample = sample
        self.inventory = inventory
        self.lexicon = Lexicon(job.folder, inventory)
        self.uses = uses
        wanted = model_named(inventory.model, job.config).baseline, inventory.layer
        self.baseline = next((each for each in induction.inventories if (each.model, each.layer) == wanted), None)
        self._folder = job.folder
        self._shared = shared
        self._space: SenseSpace | None = None

    def space(self, verbs: list[str]) -> SenseSpace:
        """Return some verbs' senses, ready for classes. The last space is kept, as a gold set may have all targets."""
        if self._space is None or self._space.verbs != verbs:
            self._space = space_of(self.lexicon, verbs, self.config.seed)
        return self._space

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return something that is the same for all models, and compute it only for the first that asks."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def of_baseline(self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return `function(lexicon, *arguments)` for the baseline, computed once for all models that share it."""
        baseline = self.baseline
        assert baseline is not None
        key = baseline.model, baseline.layer, *arguments
        return self.once(key, lambda: function(Lexicon(self._folder, baseline), *arguments))
