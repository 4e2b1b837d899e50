"""Works out the senses that a run's edits give, from stored features and for the verbs that they change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from polyspark.encoding.checkpoint import Checkpoint
from polyspark.errors import PolysparkError
from polyspark.languages.encoders import encoder_named
from polyspark.models.base import Model
from polyspark.models.table import model_class, model_named
from polyspark.run import Run
from polyspark.senses.encoders import checkpoint_known_as
from polyspark.senses.keeping import bases_of
from polyspark.senses.lineage import lineages_of
from polyspark.senses.worker import InduceTask, VerbInput, read_verbs, shelf_of
from polyspark.store.edits import Edit, edits_by_verb, in_force
from polyspark.store.records import Inventory, Lineages

_VERBS_AT_ONCE = 128


def editable_inventory(run: Run) -> Inventory:
    """Return the inventory that edits apply to. Refuse a run that has none."""
    inventories = run.induction.inventories
    inventory = next((each for each in inventories if each.bases), None)
    if inventory:
        return inventory
    if any(model_class(each.model).keeps_senses for each in inventories):
        advice = "run `polyspark run` on it once, which keeps its senses and their ids"
        raise PolysparkError(f"{run.folder.location}: an earlier release stored this run; to edit it, {advice}")
    models = ", ".join(dict.fromkeys(each.model for each in inventories))
    raise PolysparkError(
        f"{run.folder.location}: the senses of {models} stay as their papers define them, and cannot be edited; "
        "add the default model to `models`"
    )


class Revision:
    """The step from a run's published senses to those that a log of edits gives.

    `may_encode` is for edits whose examples may be new to the run. The encoder is then checked to be the same.
    """

    def __init__(self, run: Run, log: Sequence[Edit], *, may_encode: bool = False) -> None:
        self.run, self.log = run, log
        self.inventory = inventory = editable_inventory(run)
        self._model = model = self._published_model(may_encode)
        self.shelf = shelf_of(model, run.sample)
        if not next(iter(inventory.verbs.values())).file.startswith(f"{self.shelf.name}/"):
            cause = "polyspark or the model's weights have changed since these senses were found"
            raise PolysparkError(f"{run.folder.location}: {cause}; run `polyspark run` on it first")
        assert model.reader is not None
        self._features = run.induction.features[model.reader.name][model.layer or 0]
        self.edits = edits_by_verb(in_force(log), run.sample.verbs)
        bases = bases_of(self.shelf, run.sample, self._features, self.edits)
        self.bases = {lemma: bases[lemma] for lemma in inventory.verbs}
        self.lemmas = [lemma for lemma, basis in self.bases.items() if basis != inventory.bases[lemma]]
        self.lineages = run.folder.require_record(run.induction.lineages, Lineages)
        self._tried: dict[str, pa.Table] = {}

    def try_out(self, lemma: str) -> pa.Table:
        """Return one verb's senses after the edits. Nothing is written."""
        self._tried = self._induce([lemma])
        return self._tried[lemma]

    def senses(self) -> Iterator[dict[str, pa.Table]]:
        """Yield the senses of the verbs that change, for some verbs at a time."""
        for start in range(0, len(self.lemmas), _VERBS_AT_ONCE):
            lemmas = self.lemmas[start : start + _VERBS_AT_ONCE]
            yield self._tried if lemmas == list(self._tried) else self._induce(lemmas)

    def lines_to_review(self, lemma: str) -> list[int]:
        """Return the ids of a verb's contexts whose senses would teach the most."""
        [verb] = read_verbs(self.run.folder, {lemma: self._input(lemma)})
        return self._model.lines_to_review(verb)

    def _induce(self, lemmas: list[str]) -> dict[str, pa.Table]:
        tables, _ = InduceTask(self.shelf, self._model, {lemma: self._input(lemma) for lemma in lemmas}, 1).induce()
        return dict(zip(lemmas, tables.values(), strict=True))

    def _input(self, lemma: str) -> VerbInput:
        inventory = self.inventory
        lineage = lineages_of(self.lineages, inventory.model, inventory.layer, inventory.pos)[lemma]
        # The senses themselves hold more than their copy: all that would otherwise take the tokenizer.
        lineage = lineage._replace(members=None)
        contexts = self.run.sample.verbs[lemma].shard
        return VerbInput(lemma, contexts, self._features[lemma], lineage, edits=self.edits[lemma])

    def _published_model(self, may_encode: bool) -> Model:
        config, identity, depth = self.run.config(), self.run.induction.encoder, self.run.induction.encoder_depth
        assert identity is not None and depth is not None
        if may_encode:
            checkpoint = checkpoint_known_as(identity, config)
        else:  # looking an encoder up can mean reading all its weights
            name = encoder_named(config.encoder.model, config.language)
            checkpoint = Checkpoint(name, identity.partition("@")[2] or None, identity, depth)
        return replace(model_named(self.inventory.model, config), checkpoint=checkpoint, layer=self.inventory.layer)
