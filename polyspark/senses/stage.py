"""The induce stage, as the driver sees it: encode what has no vectors yet, then induce what has no senses."""

from collections import defaultdict
from contextlib import closing

import pyarrow.compute as pc

from polyspark.config import ModelName
from polyspark.encoding.checkpoint import find_checkpoint
from polyspark.encoding.worker import EncoderSpec, EncodeTask
from polyspark.engines.base import Engine, pack
from polyspark.engines.choice import induction_engine
from polyspark.errors import PolysparkError
from polyspark.job import Job
from polyspark.senses.models import SenseModel, build_model, settings_of, uses_encoder
from polyspark.senses.wordnet import sense_count
from polyspark.senses.worker import InduceTask, VerbInput
from polyspark.skipped import Skipped
from polyspark.store.fingerprint import fingerprint
from polyspark.store.records import InductionRecord, Inventory, SampleRecord
from polyspark.store.shards import Shard, Shelf, read_shards

_VERSION = 1
_CONTEXTS_PER_THREAD = 500  # in one task: enough to batch by length, and little to lose
_CONTEXTS_PER_CLUSTERING = 20_000

Variant = tuple[ModelName, int | None]


class Induction:
    """Checks the models' settings when it is made, which is before any text is read."""

    def __init__(self, job: Job) -> None:
        self._job, config = job, job.config
        self._encoder = None
        if any(map(uses_encoder, config.models)):
            settings = config.encoder
            checkpoint = find_checkpoint(settings)
            self._encoder = EncoderSpec(checkpoint, max(settings.layers), settings.device, settings.precision)
        self._shelves: dict[Variant, Shelf] = {}
        for name in config.models:
            encoder = self._encoder if uses_encoder(name) else None
            for layer in config.encoder.layers if encoder else [None]:
                key = fingerprint(_VERSION, settings_of(name, config), encoder and encoder.identity(layer))
                self._shelves[name, layer] = Shelf(job.folder, f"senses/{name}-{key}")

    def run(self, sample: SampleRecord) -> tuple[str, InductionRecord]:
        """The name of the stage's record, and the record."""
        inputs = [verb.key for verb in sample.verbs.values()]
        name = f"stages/induce-{fingerprint(inputs, [shelf.name for shelf in self._shelves.values()])}.json"
        return name, self._job.folder.once(name, InductionRecord, lambda: self._make(sample))

    def _make(self, sample: SampleRecord) -> InductionRecord:
        config = self._job.config
        lemmas = list(sample.verbs)
        models = {
            (name, layer): build_model(name, config, lemmas, self._encoder, layer) for name, layer in self._shelves
        }
        with closing(induction_engine(config)) as engine:
            vectors = {}
            if any(model.uses_token_vectors for model in models.values()):
                vectors = self._encode(engine, sample)
            inventories = self._induce(engine, sample, models, vectors)
        record = InductionRecord(
            encoder=self._encoder.checkpoint.identity if self._encoder else None,
            vectors=vectors,
            inventories=inventories,
            skipped=Skipped(),
            notes=Skipped(),
        )
        self._tally(sample, record)
        return record

    def _encode(self, engine: Engine, sample: SampleRecord) -> dict[int, dict[str, Shard]]:
        job, encoder = self._job, self._encoder
        assert encoder is not None
        shelves = {
            layer: Shelf(job.folder, f"vectors/layer{layer}-{fingerprint(encoder.identity(layer))}")
            for layer in job.config.encoder.layers
        }
        stocks = {layer: shelf.stock() for layer, shelf in shelves.items()}
        lacking = defaultdict(list)
        for lemma, verb in sample.verbs.items():
            if layers := tuple(layer for layer, stock in stocks.items() if verb.key not in stock):
                lacking[layers].append((lemma, verb))
        tasks = [
            EncodeTask(job.folder, encoder, dict(verbs), {layer: shelves[layer] for layer in layers}, engine.threads)
            for layers, pending in lacking.items()
            for verbs in pack(pending, lambda pair: pair[1].shard.rows, _CONTEXTS_PER_THREAD * engine.threads)
        ]

        def size(task: EncodeTask) -> int:
            return sum(verb.shard.rows for verb in task.verbs.values())

        advance = job.progress("Encoding", sum(map(size, tasks)), "contexts")
        for task, _ in engine.map(EncodeTask.run, tasks):
            job.counters.contexts_encoded += size(task)
            advance(size(task))
        stocks = {layer: shelf.stock() for layer, shelf in shelves.items()}
        return {layer: {lemma: stock[v.key] for lemma, v in sample.verbs.items()} for layer, stock in stocks.items()}

    def _induce(
        self,
        engine: Engine,
        sample: SampleRecord,
        models: dict[Variant, SenseModel],
        vectors: dict[int, dict[str, Shard]],
    ) -> list[Inventory]:
        tasks, keys = [], {}
        for (name, layer), model in models.items():
            inputs = {}
            for lemma, verb in sample.verbs.items():
                shard = vectors[layer][lemma] if model.uses_token_vectors and layer is not None else None
                inputs[lemma] = VerbInput(fingerprint(verb.key, shard), verb.shard, shard)
            keys[name, layer] = {lemma: verb.key for lemma, verb in inputs.items()}
            shelf = self._shelves[name, layer]
            stock = shelf.stock()
            pending = [(lemma, verb) for lemma, verb in inputs.items() if verb.key not in stock]
            groups = pack(pending, lambda pair: pair[1].contexts.rows, _CONTEXTS_PER_CLUSTERING)
            tasks += [InduceTask(shelf, model, dict(verbs), engine.threads) for verbs in groups]

        advance = self._job.progress("Inducing", sum(len(task.verbs) for task in tasks), "verbs")
        for task, _ in engine.map(InduceTask.run, tasks):
            self._job.counters.verbs_clustered += len(task.verbs)
            advance(len(task.verbs))
        inventories = []
        for (name, layer), shelf in self._shelves.items():
            stock = shelf.stock()
            verbs = {lemma: stock[key] for lemma, key in keys[name, layer].items() if stock[key].rows}
            if not verbs:
                raise PolysparkError(f"the model {name} has a vector for none of the targets")
            inventories.append(Inventory(model=name, layer=layer, verbs=verbs))
        return inventories

    def _tally(self, sample: SampleRecord, record: InductionRecord) -> None:
        config = self._job.config
        shards = next(iter(record.vectors.values()), {})
        flags = read_shards(self._job.folder, shards.values(), ["windowed"])
        for (lemma, shard), table in zip(shards.items(), flags, strict=True):
            record.skipped.add(
                "contexts whose target has no word piece", sample.verbs[lemma].shard.rows - shard.rows, lemma
            )
            record.notes.add(
                "contexts too long for the encoder, seen through a window", pc.sum(table["windowed"]).as_py(), lemma
            )
        for model, verbs in {inventory.model: inventory.verbs for inventory in record.inventories}.items():
            for lemma in sample.verbs:
                record.skipped.add(f"verbs without a {model} vector", lemma not in verbs, lemma)
        if "mpro" in config.models and config.mpro.k is None:
            for lemma in sample.verbs:
                note = f"verbs that WordNet lacks, given k = {config.mpro.fallback_k}"
                record.notes.add(note, sense_count(lemma) is None, lemma)
