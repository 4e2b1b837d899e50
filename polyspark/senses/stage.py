"""The induce stage, as the driver sees it: encode what has no features yet, then induce what has no senses."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property

import pyarrow.compute as pc

from polyspark.encoding.announcing import announce
from polyspark.encoding.readers import Reader
from polyspark.encoding.stage import Encoding, Vectors
from polyspark.engines.base import Engine, pack
from polyspark.engines.choice import induction_engine
from polyspark.errors import PolysparkError
from polyspark.models.base import Model, Needs
from polyspark.senses.keeping import bases_of, note_edits
from polyspark.senses.lineage import lineages_of, number_senses, read_lineages
from polyspark.senses.worker import CONTEXTS_PER_TASK, InduceTask, VerbInput, shelf_of
from polyspark.store.edits import edits_by_verb, in_force, read_log, write_log
from polyspark.store.fingerprint import fingerprint
from polyspark.store.job import Job
from polyspark.store.records import TRAINED, EncoderUse, InductionRecord, Inventory, Lineages, SampleRecord, Shard
from polyspark.store.shards import Shelf, read_shards
from polyspark.store.skipgram_records import IndexRecord
from polyspark.store.skipped import Skipped

Features = dict[str, Vectors]  # by the reader's name


class Induction:
    """The senses of some models on one sample. `published` names the record of the last published senses."""

    def __init__(
        self, job: Job, models: Sequence[Model], sample: SampleRecord, index: IndexRecord | None, published: str | None
    ) -> None:
        self._job, self._sample, self._index, self._published = job, sample, index, published
        self._before = job.contents.read(published, InductionRecord)
        models = [replace(model, index=index) if model.needs is Needs.INDEX else model for model in models]
        self.trainings = {name: home for model in models for name, home in model.training_folders(sample).items()}
        self.models = [replace(model, trainings=self.trainings) for model in models]
        self.encodings = self._plan_encodings()
        self._shelves = {(model.name, model.layer): shelf_of(model, sample) for model in self.models}
        shelf_names = [shelf.name for shelf in self._shelves.values()]
        self._key = fingerprint([verb.key for verb in sample.verbs.values()], shelf_names)
        self._log = read_log(job.folder, self._before)
        self._edits = edits_by_verb(in_force(self._log), sample.verbs)
        self._edit_ids = [edit.id for edit in in_force(self._log)]

        has_same_input = self._before is not None and (self._before.key, self._before.edits) == (
            self._key,
            self._edit_ids,
        )
        if published and has_same_input and not job.contents.faults([published]):
            self.name = published
        else:  # the ids depend on what was published before
            self.name = f"stages/induce-{fingerprint(self._key, published, *self._edit_ids)}.json"

    def run(self) -> InductionRecord:
        """Return the stage's record, which is made if it is not stored."""
        return self._job.once(self.name, InductionRecord, self._make)

    def pending(self, model: Model, features: Features) -> dict[str, VerbInput]:
        """Return the verbs whose senses a model has yet to induce."""
        inputs = self._inputs(model, features)
        stored = self._stored(model, features)
        return {lemma: verb for lemma, verb in inputs.items() if lemma not in stored}

    def _stored(self, model: Model, features: Features) -> dict[str, Shard]:
        """Return the senses that need no inducing: those on the shelf, and the published ones that are up to date."""
        stock = self._shelf(model).stock()
        stored = {lemma: stock[verb.key] for lemma, verb in self._inputs(model, features).items() if verb.key in stock}
        if published := self._published_inventory(model):
            for lemma, basis in self._bases(model, features).items():
                if published.bases.get(lemma) == basis and published.verbs[lemma].file in self._job.contents.files:
                    stored[lemma] = published.verbs[lemma]
        return stored

    def _published_inventory(self, model: Model) -> Inventory | None:
        inventories = self._before.inventories if self._before else []
        return next((each for each in inventories if (each.model, each.layer) == (model.name, model.layer)), None)

    def _bases(self, model: Model, features: Features) -> dict[str, str]:
        if not model.keeps_senses:
            return {}
        return bases_of(self._shelf(model), self._sample, _features_of(model, features), self._edits)

    @cached_property
    def _lineages(self) -> Lineages:
        return read_lineages(self._job.contents, self._before) if self._published else Lineages({})

    def _plan_encodings(self) -> dict[str, Encoding]:
        """Return the work of each reader, at all the layers that any model wants of it."""
        readers: dict[str, Reader] = {}
        layers: dict[str, dict[int, None]] = defaultdict(dict)
        for model in self.models:
            if reader := model.reader:
                readers[reader.name] = reader
                layers[reader.name][model.layer or 0] = None
        published = self._before.features if self._before else {}
        return {
            name: Encoding(self._job, reader, list(layers[name]), self._sample, published.get(name, {}))
            for name, reader in readers.items()
        }

    def _shelf(self, model: Model) -> Shelf:
        return self._shelves[model.name, model.layer]

    def _inputs(self, model: Model, features: Features) -> dict[str, VerbInput]:
        shards, verbs = _features_of(model, features), self._sample.verbs
        if not model.keeps_senses:
            return {
                lemma: VerbInput(fingerprint(verb.key, shards.get(lemma)), verb.shard, shards.get(lemma))
                for lemma, verb in verbs.items()
            }
        published, manifest = self._published_inventory(model), self._job.contents.manifest()
        goes_on = bool(self._before and published and manifest and model.goes_on_from(self._before, manifest.settings))
        lineages = lineages_of(self._lineages, model.name, model.layer, self._job.config.targets.pos.upper())
        inputs = {}
        for lemma, basis in self._bases(model, features).items():
            # The key holds the lineage, so that a sample which returns does not bring back the senses of its time.
            lineage = lineages.get(lemma)
            key = fingerprint(basis, lineage)
            inputs[lemma] = VerbInput(key, verbs[lemma].shard, shards.get(lemma), lineage, goes_on, self._edits[lemma])
        return inputs

    def _make(self) -> InductionRecord:
        job = self._job
        with closing(induction_engine(job.config)) as engine:
            self._forget_senses_of_lost_trainings()
            models = self._prepare(engine)
            features = {name: encoding.run(engine) for name, encoding in self.encodings.items()}
            self._induce(engine, models, features)
        inventories = [self._inventory(model, features) for model in models]
        lineages, updates = number_senses(job.contents, inventories, self._published, self._key)
        for inventory in inventories:
            if inventory.bases:
                note_edits(job.folder, inventory, [lemma for lemma in inventory.verbs if self._edits[lemma]])
        checkpoint = next((model.checkpoint for model in models if model.checkpoint), None)
        shelves = [*self._shelves.values(), *(shelf for each in self.encodings.values() for shelf in each.shelves)]
        encoder_notes = [note for shelf in shelves for note in shelf.encoder_notes()]
        training_records = [name for home in self.trainings.values() for name in job.folder.records_in(home)]
        record = InductionRecord(
            key=self._key,
            encoder=checkpoint.identity if checkpoint else None,
            encoder_depth=checkpoint.depth if checkpoint else None,
            features=features,
            inventories=inventories,
            index=self._index.name if self._index else None,
            trainings=self.trainings,
            lineages=lineages,
            updates=updates,
            skipped=Skipped(),
            notes=Skipped(),
            encoded_with=list(dict.fromkeys(job.folder.require_record(note, EncoderUse) for note in encoder_notes)),
            records=encoder_notes + training_records,
            edits=self._edit_ids,
            edit_log=write_log(job.folder, self._log),
        )
        self._tally(record)
        return record

    def _forget_senses_of_lost_trainings(self) -> None:
        """A training on several threads does not repeat, so senses cannot outlive the one that they came from."""
        for model in self.models:
            homes = model.training_folders(self._sample).values()
            if not all(self._job.folder.exists(f"{home}/{TRAINED}") for home in homes):
                self._shelf(model).clear()

    def _prepare(self, engine: Engine) -> list[Model]:
        """Return the models in their order, after each family has done the work that its members share."""
        families = defaultdict(list)
        for model in self.models:
            families[model.prepare].append(model)
        ready = {
            (model.name, model.layer): model
            for prepare, family in families.items()
            for model in prepare(family, self._job, engine, self._sample)
        }
        return [ready[model.name, model.layer] for model in self.models]

    def _induce(self, engine: Engine, models: list[Model], features: Features) -> None:
        tasks = []
        for model in models:
            pending = self.pending(model, features).items()
            groups = pack(pending, lambda pair: pair[1].contexts.rows, CONTEXTS_PER_TASK)
            tasks += [InduceTask(self._shelf(model), model, dict(verbs), engine.threads) for verbs in groups]
        advance = self._job.progress("Inducing", sum(len(task.verbs) for task in tasks), "verbs")
        for task, use in engine.map(InduceTask.run, tasks):
            announce(use)
            self._job.counters.verbs_clustered += len(task.verbs)
            advance(len(task.verbs))

    def _inventory(self, model: Model, features: Features) -> Inventory:
        """Return a model's stored senses of the verbs that have any, as yet without their numbers."""
        stored = self._stored(model, features)
        verbs = {lemma: stored[lemma] for lemma in self._sample.verbs if stored[lemma].rows}
        if not verbs:
            raise PolysparkError(f"the model {model.name} has a vector for none of the targets")
        pos = self._job.config.targets.pos.upper()
        bases = {lemma: basis for lemma, basis in self._bases(model, features).items() if lemma in verbs}
        return Inventory(
            model=model.name, layer=model.layer, pos=pos, verbs=verbs, words=model.word_vectors, bases=bases
        )

    def _tally(self, record: InductionRecord) -> None:
        """Count in the record what was left out, and what was handled by a rule."""
        sampled, pos = self._sample.verbs, self._job.config.targets.pos
        any_features = next((shards for layers in record.features.values() for shards in layers.values()), {})
        for lemma, shard in any_features.items():
            record.skipped.add("contexts whose target has no word piece", sampled[lemma].shard.rows - shard.rows, lemma)
        vectors = next(iter(record.vectors.values()), {})
        for lemma, table in zip(vectors, read_shards(self._job.folder, vectors.values(), ["windowed"]), strict=True):
            windowed = pc.sum(table["windowed"]).as_py()
            record.notes.add("contexts too long for the encoder, seen through a window", windowed, lemma)
        # A model counts once, however many layers it has.
        for name, verbs in {inventory.model: inventory.verbs for inventory in record.inventories}.items():
            for lemma in sampled:
                record.skipped.add(f"{pos}s without a {name} vector", lemma not in verbs, lemma)
        for model in {model.name: model for model in self.models}.values():
            record.notes.merge(model.notes(list(sampled)))


def _features_of(model: Model, features: Features) -> dict[str, Shard]:
    return features[model.reader.name][model.layer or 0] if model.reader else {}
