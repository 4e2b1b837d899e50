"""The evaluate stage: classes over all targets, and each model's scores on each gold set."""

import math
from collections import defaultdict
from contextlib import closing
from typing import Any

import numpy as np
import pyarrow as pa

from polyspark.config import Config
from polyspark.encoding.worker import EncoderSpec
from polyspark.engines.choice import induction_engine
from polyspark.evaluation.classes import SenseSpace, fuzzy_baseline, score_classes, subsets
from polyspark.evaluation.figures import QUANTILES, sense_figures
from polyspark.evaluation.gold import VerbClasses
from polyspark.evaluation.gold_sets import GoldSets
from polyspark.evaluation.lexicon import Lexicon
from polyspark.evaluation.neighbours import find_neighbours
from polyspark.evaluation.nonliteral import EncodeUses, TokenVectors, pick_senses, predict_nonliteral, score_nonliteral
from polyspark.evaluation.plane import lay_out
from polyspark.evaluation.results import Comparison, Result
from polyspark.evaluation.similarity import predict_similarities, score_similarities
from polyspark.job import Job
from polyspark.skipped import Skipped
from polyspark.store.fingerprint import fingerprint, seed_for
from polyspark.store.layouts import write_layout
from polyspark.store.records import Classing, Coverage, EvaluationRecord, InductionRecord, Inventory, SampleRecord

_VERSION = 2
_USES_PER_THREAD = 500
_TEXT, _NUMBER = pa.string(), pa.float64()
_MODEL = {"model": _TEXT, "layer": pa.int64()}
_SWEEP = (
    _MODEL
    | dict.fromkeys(["task", "gold", "subset", "metric"], _TEXT)
    | {"k": pa.int64(), "mean": _NUMBER, "sd": _NUMBER}
)
_METRICS = (
    _SWEEP
    | {"chance": _NUMBER, "k_choice": _TEXT, "coverage": _NUMBER, "baseline": _TEXT}
    | dict.fromkeys(Comparison._fields, _NUMBER)
)
_FIGURES = _MODEL | dict.fromkeys(["senses_per_verb", *QUANTILES], _NUMBER)


def evaluation_name(config: Config, golds: GoldSets, sample: SampleRecord, induction_name: str) -> str:
    settings = config.models, config.seed, config.classes.k, config.evaluate.seeds, config.evaluate.k_range
    return f"stages/evaluate-{fingerprint(_VERSION, induction_name, settings, sample.complex_verbs, repr(golds))}.json"


class Evaluation:
    def __init__(
        self, job: Job, golds: GoldSets, sample: SampleRecord, induction: InductionRecord, encoder: EncoderSpec | None
    ) -> None:
        self._job, self._golds, self._sample, self._induction, self._encoder = job, golds, sample, induction, encoder
        self._rows: list[dict[str, Any]] = []
        self._coverage: list[Coverage] = []
        self._baselines: dict[tuple[object, ...], Any] = {}

    def run(self, name: str) -> EvaluationRecord:
        return self._job.folder.once(name, EvaluationRecord, self._make)

    def _make(self) -> EvaluationRecord:
        job, folder = self._job, self._job.folder
        inventories = [each for each in self._induction.inventories if each.model in job.config.models]
        token_vectors = self._encode_labelled_uses(inventories)
        advance = job.progress("Evaluating", len(inventories), "models")
        classings, figures = [], []
        for inventory in inventories:
            lexicon, variant = Lexicon(folder, inventory), {"model": inventory.model, "layer": inventory.layer}
            classings.append(self._arrange(lexicon))
            figures.append(variant | sense_figures(lexicon))
            self._score_pairs(lexicon)
            self._score_classes(lexicon)
            self._score_uses(lexicon, token_vectors.get(inventory.layer, {}))
            advance(1)

        skipped = Skipped()
        for gold in self._golds.nonliteral:
            skipped.add("labelled sentences that are undecided", gold.undecided, gold.name)
        in_sweep = [row["task"] == "classes" and not row["k_choice"] for row in self._rows]

        def write(rows: list[dict[str, Any]], columns: dict[str, pa.DataType]) -> str:
            return folder.write_table("metrics", pa.Table.from_pylist(rows, pa.schema(columns)))

        return EvaluationRecord(
            classings=classings,
            coverage=self._coverage,
            metrics=write([row for row, swept in zip(self._rows, in_sweep, strict=True) if not swept], _METRICS),
            sweep=write([row for row, swept in zip(self._rows, in_sweep, strict=True) if swept], _SWEEP),
            sense_figures=write(figures, _FIGURES),
            gold_classes={
                gold.name: dict(zip(gold.labels, map(list, gold.classes), strict=True)) for gold in self._golds.classes
            },
            skipped=skipped,
        )

    def _arrange(self, lexicon: Lexicon) -> Classing:
        inventory, seed = lexicon.inventory, seed_for(self._job.config.seed, "layout")
        verb_of_sense = np.repeat(np.arange(len(inventory.verbs)), [shard.rows for shard in inventory.verbs.values()])
        neighbours, cosines, exact = find_neighbours(lexicon.vectors, verb_of_sense, seed)
        places = lay_out(lexicon.vectors, neighbours, seed)
        return Classing(
            model=inventory.model,
            layer=inventory.layer,
            file=self._form_classes(lexicon),
            layout=write_layout(self._job.folder, inventory, places, neighbours, cosines),
            exact=exact,
        )

    def _form_classes(self, lexicon: Lexicon) -> str:
        config, golds, verbs = self._job.config, self._golds.classes, list(lexicon.inventory.verbs)
        k = config.classes.k or (len(golds[0].classes) if golds else max(2, round(math.sqrt(len(verbs) / 2))))
        class_ids = pa.array(SenseSpace(lexicon, verbs, config.seed).labels(k) + 1)
        return self._job.folder.write_table(
            "classes", lexicon.senses.drop_columns("share").append_column("class_id", class_ids)
        )

    def _score_pairs(self, lexicon: Lexicon) -> None:
        baseline = self._baseline_of(lexicon.inventory)
        for task, golds in [("similarity", self._golds.similarity), ("compositionality", self._golds.compositionality)]:
            for gold in golds:
                theirs = self._of_baseline(baseline, predict_similarities, gold) if baseline else None
                results = score_similarities(gold, predict_similarities(lexicon, gold), theirs, self._job.config.seed)
                self._add(lexicon, task, gold.name, "all", baseline.model if baseline else "", results)

    def _score_classes(self, lexicon: Lexicon) -> None:
        config, inventory, golds = self._job.config, lexicon.inventory, self._golds.classes
        baseline = self._baseline_of(inventory)
        for gold in golds:
            missing = [verb for verb in gold.verbs if verb not in inventory.verbs]
            self._coverage.append(
                Coverage(model=inventory.model, layer=inventory.layer, gold=gold.name, missing=missing)
            )
        cases = [case for gold in golds for case in subsets(gold, self._sample.complex_verbs)]
        if (
            config.language == "de" and len(golds) > 1
        ):  # paper 2 has a file for each particle, and scores them together too
            cases.append(
                ("all", VerbClasses("all class files", tuple(members for gold in golds for members in gold.classes)))
            )
        for subset, gold in cases:
            verbs = tuple(verb for verb in gold.verbs if verb in inventory.verbs)
            results = [Result("bcubed_f1", None, 0.0, k_choice="gold")]
            if verbs:
                comparable = baseline is not None and all(verb in baseline.verbs for verb in verbs)
                theirs = self._of_baseline(baseline, self._fuzzy, gold, verbs) if baseline and comparable else None
                results = score_classes(SenseSpace(lexicon, list(verbs), config.seed), gold, config.evaluate, theirs)
            self._add(
                lexicon, "classes", gold.name, subset, f"fuzzy c-means on {baseline.model}" if baseline else "", results
            )

    def _fuzzy(self, lexicon: Lexicon, gold: VerbClasses, verbs: tuple[str, ...]) -> object:
        config = self._job.config
        return fuzzy_baseline(SenseSpace(lexicon, list(verbs), config.seed), gold, config.evaluate)

    def _score_uses(self, lexicon: Lexicon, token_vectors: TokenVectors) -> None:
        seed = self._job.config.seed
        for gold in self._golds.nonliteral:
            if (gold.name,) not in self._baselines:  # the same for every model with one sense a verb
                self._baselines[gold.name,] = predict_nonliteral(gold, [0] * len(gold.uses), seed)
            senses, theirs = pick_senses(lexicon, gold.uses, token_vectors), self._baselines[gold.name,]
            ours = predict_nonliteral(gold, senses, seed) if np.any(senses) else theirs
            self._add(
                lexicon,
                "nonliteral",
                gold.name,
                "all",
                "one sense",
                score_nonliteral(gold, lexicon, ours, theirs, seed),
            )

    def _encode_labelled_uses(self, inventories: list[Inventory]) -> dict[int | None, TokenVectors]:
        """Only where an encoder's model has senses to choose from."""
        choosing = [each for each in inventories if each.layer is not None]
        verbs = {verb for each in choosing for verb, shard in each.verbs.items() if shard.rows > 1}
        uses = [use for gold in self._golds.nonliteral for use in gold.uses if use.verb in verbs]
        vectors: dict[int | None, TokenVectors] = defaultdict(dict)
        if uses and self._encoder is not None:
            with closing(induction_engine(self._job.config)) as engine:
                size, layers = _USES_PER_THREAD * engine.threads, self._job.config.encoder.layers
                tasks = [
                    EncodeUses(self._encoder, layers, uses[n : n + size], engine.threads)
                    for n in range(0, len(uses), size)
                ]
                advance = self._job.progress("Encoding the gold", len(uses), "contexts")
                for task, found in engine.map(EncodeUses.run, tasks):
                    for layer in layers:
                        vectors[layer] |= found[layer]
                    advance(len(task.uses))
        return vectors

    def _baseline_of(self, inventory: Inventory) -> Inventory | None:
        wanted = self._job.config.baseline_of(inventory.model), inventory.layer
        return next((each for each in self._induction.inventories if (each.model, each.layer) == wanted), None)

    def _of_baseline(self, baseline: Inventory, function: Any, *arguments: object) -> Any:
        """Computed once, however many models are compared with it."""
        key = (baseline.model, baseline.layer, *arguments)
        if key not in self._baselines:
            self._baselines[key] = function(Lexicon(self._job.folder, baseline), *arguments)
        return self._baselines[key]

    def _add(self, lexicon: Lexicon, task: str, gold: str, subset: str, baseline: str, results: list[Result]) -> None:
        common = {
            "model": lexicon.inventory.model,
            "layer": lexicon.inventory.layer,
            "task": task,
            "gold": gold,
            "subset": subset,
        }
        for result in results:
            compared = {"baseline": baseline, **result.comparison._asdict()} if result.comparison else {}
            self._rows.append(common | result._asdict() | compared)
