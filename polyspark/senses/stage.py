"""The induce stage, as the driver sees it: encode what has no vectors yet, then induce what has no senses."""

from contextlib import closing

import pyarrow.compute as pc

from polyspark.config.settings import ENCODER_MODELS, SKIPGRAM_MODELS, TOKEN_VECTOR_MODELS, ModelName
from polyspark.encoding.announcing import announce
from polyspark.encoding.checkpoint import find_checkpoint
from polyspark.encoding.stage import Encoding, Vectors
from polyspark.encoding.worker import EncoderSpec
from polyspark.engines.base import Engine, pack
from polyspark.engines.choice import induction_engine
from polyspark.errors import PolysparkError
from polyspark.models.adaptive.model import Adaptive
from polyspark.models.adaptive.reading import SubstituteReader
from polyspark.models.adaptive.words import check_language
from polyspark.models.paper1.models import SenseModel, build_paper1_model, mpro_method, settings_of
from polyspark.models.paper1.wordnet import sense_count
from polyspark.models.paper2.models import WordVectors
from polyspark.models.paper2.stage import SkipGramModels, model_key, trainings
from polyspark.senses.lineage import number_senses
from polyspark.senses.worker import InduceTask, VerbInput
from polyspark.store.fingerprint import fingerprint
from polyspark.store.job import Job
from polyspark.store.records import TRAINED, EncoderUse, InductionRecord, Inventory, SampleRecord
from polyspark.store.shards import Shelf, read_shards
from polyspark.store.skipgram_records import IndexRecord
from polyspark.store.skipped import Skipped

_VERSION = 2
_CONTEXTS_PER_CLUSTERING = 50_000

Variant = tuple[ModelName, int | None]


class Models:
    """Checks the models' settings when it is made, which is before any text is read."""

    def __init__(self, job: Job) -> None:
        config = job.config
        self.skipgram = [name for name in config.induced_models if name in SKIPGRAM_MODELS]
        self.checkpoint = self.encoder = self.substitutes = None
        if any(name in (*ENCODER_MODELS, "adaptive") for name in config.models):
            self.checkpoint = find_checkpoint(config)
        if self.checkpoint and any(name in ENCODER_MODELS for name in config.models):
            self.encoder = EncoderSpec.of(config.encoder, self.checkpoint)
        if self.checkpoint and "adaptive" in config.models:
            check_language(config.language)
            self.substitutes = SubstituteReader.of(config, self.checkpoint)
        self.settings = {name: settings_of(name, config) for name in config.induced_models}


class Induction:
    """`index` and `published` name the records of the skip-gram models' index and of the last published senses."""

    def __init__(
        self, job: Job, models: Models, sample: SampleRecord, index: str | None, published: str | None
    ) -> None:
        self._job, self._models, self._sample, self._index, config = job, models, sample, index, job.config
        self._before = before = job.contents.read(published, InductionRecord)
        self._published = published
        self.shelves: dict[Variant, Shelf] = {}
        for name, settings in models.settings.items():
            encoder = models.encoder if name in ENCODER_MODELS else None
            trained = model_key(name, config, index, sample) if index and name in SKIPGRAM_MODELS else None
            read = models.substitutes.identity() if models.substitutes and name == "adaptive" else None
            for layer in config.encoder.layers if encoder else [None]:
                key = fingerprint(_VERSION, settings, trained, encoder.identity(layer) if encoder else read)
                self.shelves[name, layer] = Shelf(job.folder, f"senses/{name}-{key}")
        self._key = fingerprint([verb.key for verb in sample.verbs.values()], [s.name for s in self.shelves.values()])
        is_unchanged = published and before and before.key == self._key and not job.contents.faults([published])
        unchanged = published if is_unchanged else None
        self.name = unchanged or f"stages/induce-{fingerprint(self._key, published)}.json"
        self.trainings = trainings(config, index, sample, models.skipgram) if index else {}
        # By what they make. Substitutes have no layers, and are filed as if of one.
        self.encodings: dict[str, Encoding] = {}
        if (encoder := models.encoder) and any(name in TOKEN_VECTOR_MODELS for name in models.settings):
            shelves = {n: f"vectors/layer{n}-{fingerprint(encoder.identity(n))}" for n in config.encoder.layers}
            self.encodings["vectors"] = Encoding(job, encoder, shelves, sample, before.vectors if before else {})
        if reader := models.substitutes:
            shelves = {0: f"vectors/substitutes-{fingerprint(reader.identity())}"}
            earlier = {0: before.substitutes} if before else {}
            self.encodings["substitutes"] = Encoding(job, reader, shelves, sample, earlier)

    def run(self) -> InductionRecord:
        return self._job.once(self.name, InductionRecord, self._make)

    def inputs(self, variant: Variant, encoded: dict[str, Vectors]) -> dict[str, VerbInput]:
        name, layer = variant
        source = "substitutes" if name == "adaptive" else "vectors" if name in TOKEN_VECTOR_MODELS else None
        shards = encoded[source][layer or 0] if source else {}
        return {
            lemma: VerbInput(fingerprint(verb.key, shards.get(lemma)), verb.shard, shards.get(lemma))
            for lemma, verb in self._sample.verbs.items()
        }

    def _make(self) -> InductionRecord:
        job, sample, encoder = self._job, self._sample, self._models.encoder
        models: dict[Variant, SenseModel] = {
            (name, layer): build_paper1_model(name, job.config, list(sample.verbs), encoder, layer)
            for name, layer in self.shelves
            if name not in (*SKIPGRAM_MODELS, "adaptive")
        }
        if reader := self._models.substitutes:
            models["adaptive", None] = Adaptive.of(job.config, reader.checkpoint)
        with closing(induction_engine(job.config)) as engine:
            encoded = {source: encoding.run(engine) for source, encoding in self.encodings.items()}
            if self._index:
                index = job.folder.require_record(self._index, IndexRecord)
                self._forget_senses_of_lost_trainings(self._index)
                trained = SkipGramModels(job, engine, index, sample).build(self._models.skipgram)
                models |= {(name, None): trained[name] for name in self._models.skipgram}
            inventories = self._induce(engine, models, encoded)
        lineages, updates = number_senses(job.contents, inventories, self._published, self._key)
        shelves = [*self.shelves.values(), *(shelf for each in self.encodings.values() for shelf in each.shelves)]
        notes = [note for shelf in shelves for note in shelf.encoder_notes()]
        record = InductionRecord(
            key=self._key,
            encoder=self._models.checkpoint.identity if self._models.checkpoint else None,
            vectors=encoded.get("vectors", {}),
            substitutes=encoded.get("substitutes", {}).get(0, {}),
            inventories=inventories,
            index=self._index,
            trainings=self.trainings,
            lineages=lineages,
            updates=updates,
            skipped=Skipped(),
            notes=Skipped(),
            encoded_with=list(dict.fromkeys(job.folder.require_record(note, EncoderUse) for note in notes)),
            records=[*notes, *(name for home in self.trainings.values() for name in job.folder.records_in(home))],
        )
        self._tally(sample, record)
        return record

    def _forget_senses_of_lost_trainings(self, index: str) -> None:
        """A training on several threads does not repeat, so senses cannot outlive the one that they came from."""
        job = self._job
        for name in self._models.skipgram:
            homes = trainings(job.config, index, self._sample, [name]).values()
            if not all(job.folder.exists(f"{home}/{TRAINED}") for home in homes):
                self.shelves[name, None].clear()

    def _induce(
        self, engine: Engine, models: dict[Variant, SenseModel], encoded: dict[str, Vectors]
    ) -> list[Inventory]:
        tasks, inputs = [], {variant: self.inputs(variant, encoded) for variant in self.shelves}
        for variant, shelf in self.shelves.items():
            stock = shelf.stock()
            pending = [(lemma, verb) for lemma, verb in inputs[variant].items() if verb.key not in stock]
            groups = pack(pending, lambda pair: pair[1].contexts.rows, _CONTEXTS_PER_CLUSTERING)
            tasks += [InduceTask(shelf, models[variant], dict(verbs), engine.threads) for verbs in groups]

        advance = self._job.progress("Inducing", sum(len(task.verbs) for task in tasks), "verbs")
        for task, use in engine.map(InduceTask.run, tasks):
            announce(use)
            self._job.counters.verbs_clustered += len(task.verbs)
            advance(len(task.verbs))
        inventories = []
        for (name, layer), shelf in self.shelves.items():
            stock = shelf.stock()
            verbs = {lemma: stock[verb.key] for lemma, verb in inputs[name, layer].items() if stock[verb.key].rows}
            if not verbs:
                raise PolysparkError(f"the model {name} has a vector for none of the targets")
            model = models[name, layer]
            words = model.trained.words if isinstance(model, WordVectors) else None
            inventories.append(
                Inventory(model=name, layer=layer, pos=self._job.config.targets.pos.upper(), verbs=verbs, words=words)
            )
        return inventories

    def _tally(self, sample: SampleRecord, record: InductionRecord) -> None:
        config = self._job.config
        shards = next(iter(record.vectors.values()), {})
        for lemma, shard in (shards or record.substitutes).items():
            record.skipped.add(
                "contexts whose target has no word piece", sample.verbs[lemma].shard.rows - shard.rows, lemma
            )
        for lemma, table in zip(shards, read_shards(self._job.folder, shards.values(), ["windowed"]), strict=True):
            windowed = pc.sum(table["windowed"]).as_py()
            record.notes.add("contexts too long for the encoder, seen through a window", windowed, lemma)
        for model, verbs in {inventory.model: inventory.verbs for inventory in record.inventories}.items():
            for lemma in sample.verbs:
                record.skipped.add(f"{config.targets.pos}s without a {model} vector", lemma not in verbs, lemma)
        if "mpro" in config.models and config.mpro.k is None and not mpro_method(config):
            for lemma in sample.verbs:
                note = f"{config.targets.pos}s that WordNet lacks, given k = {config.mpro.fallback_k}"
                record.notes.add(note, sense_count(lemma, config.targets.pos) is None, lemma)
