"""The induce stage, as the driver sees it: encode what has no features yet, then induce what has no senses."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import pyarrow.compute as pc

from polyspark.encoding.announcing import announce
from polyspark.encoding.readers import Reader
from polyspark.encoding.stage import Encoding, Vectors
from polyspark.engines.base import Engine, pack
from polyspark.engines.choice import induction_engine
from polyspark.errors import PolysparkError
from polyspark.models.base import Model, Needs
from polyspark.senses.lineage import number_senses
from polyspark.senses.worker import InduceTask, VerbInput
from polyspark.store.fingerprint import fingerprint
from polyspark.store.job import Job
from polyspark.store.records import TRAINED, EncoderUse, InductionRecord, Inventory, SampleRecord, Shard
from polyspark.store.shards import Shelf, read_shards
from polyspark.store.skipgram_records import IndexRecord
from polyspark.store.skipped import Skipped

_VERSION = 2
_CONTEXTS_PER_CLUSTERING = 50_000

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
        self._shelves = {(model.name, model.layer): self._name_shelf(model) for model in self.models}
        shelf_names = [shelf.name for shelf in self._shelves.values()]
        self._key = fingerprint([verb.key for verb in sample.verbs.values()], shelf_names)

        has_same_input = self._before is not None and self._before.key == self._key
        if published and has_same_input and not job.contents.faults([published]):
            self.name = published
        else:  # the ids depend on what was published before
            self.name = f"stages/induce-{fingerprint(self._key, published)}.json"

    def run(self) -> InductionRecord:
        """Return the stage's record, which is made if it is not stored."""
        return self._job.once(self.name, InductionRecord, self._make)

    def pending(self, model: Model, features: Features) -> dict[str, VerbInput]:
        """Return the verbs whose senses a model has yet to induce."""
        stock = self._shelf(model).stock()
        lacking = {lemma: verb for lemma, verb in self._inputs(model, features).items() if verb.key not in stock}
        earlier = self._earlier_senses(model) if lacking and model.earlier_columns else {}
        return {lemma: verb._replace(earlier=earlier.get(lemma)) for lemma, verb in lacking.items()}

    def _earlier_senses(self, model: Model) -> dict[str, Shard]:
        """Return the published senses that a model goes on from, as far as they are not lost."""
        contents, before = self._job.contents, self._before
        variant = model.name, model.layer
        inventories = [each for each in before.inventories if (each.model, each.layer) == variant] if before else []
        if before is None or not inventories:
            return {}
        shards = {lemma: shard for lemma, shard in inventories[0].verbs.items() if shard.file in contents.files}
        has_same_settings = all(shard.file.startswith(f"{self._shelf(model).name}/") for shard in shards.values())
        manifest = contents.manifest()
        return shards if has_same_settings or (manifest and model.goes_on_from(before, manifest.settings)) else {}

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

    def _name_shelf(self, model: Model) -> Shelf:
        key = fingerprint(_VERSION, model.settings(), model.training_key(self._sample), model.encoder_identity())
        return Shelf(self._job.folder, f"senses/{model.name}-{key}")

    def _shelf(self, model: Model) -> Shelf:
        return self._shelves[model.name, model.layer]

    def _inputs(self, model: Model, features: Features) -> dict[str, VerbInput]:
        shards = features[model.reader.name][model.layer or 0] if model.reader else {}
        return {
            lemma: VerbInput(fingerprint(verb.key, shards.get(lemma)), verb.shard, shards.get(lemma))
            for lemma, verb in self._sample.verbs.items()
        }

    def _make(self) -> InductionRecord:
        job = self._job
        with closing(induction_engine(job.config)) as engine:
            self._forget_senses_of_lost_trainings()
            models = self._prepare(engine)
            features = {name: encoding.run(engine) for name, encoding in self.encodings.items()}
            self._induce(engine, models, features)
        inventories = [self._inventory(model, features) for model in models]
        lineages, updates = number_senses(job.contents, inventories, self._published, self._key)
        shelves = [*self._shelves.values(), *(shelf for each in self.encodings.values() for shelf in each.shelves)]
        encoder_notes = [note for shelf in shelves for note in shelf.encoder_notes()]
        training_records = [name for home in self.trainings.values() for name in job.folder.records_in(home)]
        record = InductionRecord(
            key=self._key,
            encoder=next((model.checkpoint.identity for model in models if model.checkpoint), None),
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
            groups = pack(pending, lambda pair: pair[1].contexts.rows, _CONTEXTS_PER_CLUSTERING)
            tasks += [InduceTask(self._shelf(model), model, dict(verbs), engine.threads) for verbs in groups]
        advance = self._job.progress("Inducing", sum(len(task.verbs) for task in tasks), "verbs")
        for task, use in engine.map(InduceTask.run, tasks):
            announce(use)
            self._job.counters.verbs_clustered += len(task.verbs)
            advance(len(task.verbs))

    def _inventory(self, model: Model, features: Features) -> Inventory:
        """Return a model's stored senses of the verbs that have any, as yet without their numbers."""
        stock = self._shelf(model).stock()
        shards = {lemma: stock[verb.key] for lemma, verb in self._inputs(model, features).items()}
        verbs = {lemma: shard for lemma, shard in shards.items() if shard.rows}
        if not verbs:
            raise PolysparkError(f"the model {model.name} has a vector for none of the targets")
        pos = self._job.config.targets.pos.upper()
        return Inventory(model=model.name, layer=model.layer, pos=pos, verbs=verbs, words=model.word_vectors)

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
