"""Reads and checks all that a command starts from, before the long work and before anything is written."""

from typing import Any

from polyspark.corpus.listing import list_files, with_phrasal_verbs, with_targets
from polyspark.encoding.checkpoint import Checkpoint, find_checkpoint
from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.sets import read_gold_sets
from polyspark.models.base import Model, Needs
from polyspark.models.table import at_each_layer, models_of, needs_encoder
from polyspark.sampling.stage import Sampling
from polyspark.sampling.targets import choose_targets
from polyspark.store.job import Job


class Inputs:
    """A command's gold sets, corpus files, targets and models."""

    def __init__(self, job: Job) -> None:
        self._config = config = job.config
        if "/runtime_resources/working_dir_files/" in config.output:
            raise PolysparkError(f"{config.output}: Ray deletes a job's working folder; give an absolute output")
        models = models_of(config)
        golds = read_gold_sets(config)
        targets = choose_targets(config.targets, golds.words, config.language)
        self.golds = golds.with_phrasal_verbs(targets.phrasal_verbs)
        files, self.passed_over = list_files(config)
        self.files = with_targets(with_phrasal_verbs(files, targets.phrasal_verbs), targets.words or ())
        self.sampling = Sampling(job, self.files, targets)
        self.needs_index = any(model.needs is Needs.INDEX for model in models)
        # Sampling alone needs no encoder, so it works for a language that has none, and offline.
        self.checkpoint: Checkpoint | None = None
        self.models: list[Model] = []
        if job.until != "sample":
            self.checkpoint = find_checkpoint(config) if any(map(needs_encoder, models)) else None
            self.models = [variant for model in models for variant in self._variants(model)]

    def stored_settings(self) -> dict[str, Any]:
        """Return the settings to publish. They name the encoder, so that no later default or folder changes it."""
        settings = self._config.stored_form()
        if self.checkpoint:
            settings["encoder"]["model"] = self.checkpoint.model
        return settings

    def _variants(self, model: Model) -> list[Model]:
        """Return a model at each of its layers, once its settings have been tried."""
        variants = at_each_layer(model, self.checkpoint) if self.checkpoint and needs_encoder(model) else [model]
        model.settings()
        variants[0].encoder_identity()
        return variants
