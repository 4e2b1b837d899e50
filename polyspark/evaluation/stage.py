"""The evaluate stage: classes over all targets, and each model's scores on each gold set."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from polyspark.classes.map import lay_out
from polyspark.classes.neighbours import find_neighbours
from polyspark.classes.substitute_space import SubstituteSpace
from polyspark.config.settings import Config
from polyspark.engines.choice import induction_engine, lazily
from polyspark.evaluation.comparison import compare_clusterings
from polyspark.evaluation.figures import QUANTILES, sense_figures
from polyspark.evaluation.gold.classes import VerbClasses
from polyspark.evaluation.gold.sets import GoldSets
from polyspark.evaluation.metrics import Membership, membership
from polyspark.evaluation.results import Comparison, Result
from polyspark.evaluation.tasks.classes import SenseSpace, fuzzy_baseline, score_classes, subsets
from polyspark.evaluation.tasks.nonliteral import predict_nonliteral, score_nonliteral
from polyspark.evaluation.tasks.senses import score_senses
from polyspark.evaluation.tasks.similarity import predict_similarities, score_similarities
from polyspark.evaluation.uses import GoldUses
from polyspark.models.base import ClassEvidence
from polyspark.models.table import model_class, model_named
from polyspark.senses.lexicon import Lexicon
from polyspark.store.fingerprint import fingerprint, seed_for
from polyspark.store.job import Job
from polyspark.store.layouts import write_layout
from polyspark.store.records import Classing, Coverage, EvaluationRecord, InductionRecord, Inventory, SampleRecord
from polyspark.store.skipped import Skipped

_VERSION = 3
_SPACES = {ClassEvidence.VECTORS: SenseSpace, ClassEvidence.SUBSTITUTES: SubstituteSpace}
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
_COMPARISONS = (
    _MODEL
    | {"other": _TEXT, "other_layer": pa.int64()}
    | dict.fromkeys(["gold", "subset", "metric"], _TEXT)
    | dict.fromkeys(["other_mean", "gain", "gain_low", "gain_high"], _NUMBER)
)
_FIGURES = _MODEL | dict.fromkeys(["senses_per_verb", *QUANTILES], _NUMBER)


def evaluation_name(config: Config, golds: GoldSets, sample: SampleRecord, induction_name: str) -> str:
    settings = config.models, config.seed, config.classes.k, config.evaluate.seeds, config.evaluate.k_range
    return f"stages/evaluate-{fingerprint(_VERSION, induction_name, settings, sample.complex_verbs, repr(golds))}.json"


def space_of(lexicon: Lexicon, verbs: Sequence[str], seed: int) -> SenseSpace:
    return _SPACES[model_class(lexicon.inventory.model).class_evidence](lexicon, verbs, seed)


class _Clustered(NamedTuple):
    """A model's classes of a gold set's verbs, at the gold k."""

    inventory: Inventory
    verbs: tuple[str, ...]
    by_seed: list[Membership]


class Evaluation:
    def __init__(self, job: Job, golds: GoldSets, sample: SampleRecord, induction: InductionRecord) -> None:
        self._job, self._golds, self._sample, self._induction = job, golds, sample, induction
        self._rows: list[dict[str, Any]] = []
        self._coverage: list[Coverage] = []
        self._baselines: dict[tuple[object, ...], Any] = {}
        self._clustered: dict[tuple[str, VerbClasses], list[_Clustered]] = defaultdict(list)

    def run(self, name: str) -> EvaluationRecord:
        return self._job.once(name, EvaluationRecord, self._make)

    def _make(self) -> EvaluationRecord:
        job, folder = self._job, self._job.folder
        inventories = [each for each in self._induction.inventories if each.model in job.config.models]
        advance = job.progress("Evaluating", len(inventories), "models")
        classings, figures = [], []
        with lazily(induction_engine, job.config) as engine:
            uses = GoldUses(job, engine, self._sample, self._induction)
            for inventory in inventories:
                lexicon, variant = Lexicon(folder, inventory), {"model": inventory.model, "layer": inventory.layer}
                # Shared where the gold's verbs are all the targets.
                spaces = lru_cache(1)(lambda verbs, lexicon=lexicon: space_of(lexicon, list(verbs), job.config.seed))
                classings.append(self._arrange(lexicon, spaces(tuple(inventory.verbs))))
                figures.append(variant | sense_figures(lexicon))
                self._score_pairs(lexicon)
                self._score_classes(lexicon, spaces)
                self._score_uses(lexicon, uses)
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
            comparisons=write(list(self._compare_models()), _COMPARISONS),
            sense_figures=write(figures, _FIGURES),
            gold_classes={
                gold.name: dict(zip(gold.labels, map(list, gold.classes), strict=True)) for gold in self._golds.classes
            },
            skipped=skipped,
        )

    def _arrange(self, lexicon: Lexicon, space: SenseSpace) -> Classing:
        inventory, seed = lexicon.inventory, seed_for(self._job.config.seed, "layout")
        neighbours, cosines, exact = find_neighbours(lexicon.vectors, space.verb_of_sense, seed)
        places = lay_out(lexicon.vectors, neighbours, seed)
        return Classing(
            model=inventory.model,
            layer=inventory.layer,
            file=self._form_classes(lexicon, space),
            layout=write_layout(self._job.folder, inventory, places, neighbours, cosines),
            exact=exact,
        )

    def _form_classes(self, lexicon: Lexicon, space: SenseSpace) -> str:
        """A row for each membership: by sense, and a sense's strongest first."""
        k, golds = self._job.config.classes.k, self._golds.classes
        if not isinstance(k, int):
            k = len(golds[0].classes) if golds and k is None else space.natural_k()
        found = space.degrees(k, 0).tocoo()
        order = np.lexsort((-found.data, found.row))
        senses = found.row[order]
        table = lexicon.senses.drop_columns("weight").take(senses)
        table = table.append_column("class_id", [found.col[order].astype(np.int64) + 1])
        table = table.append_column("membership", [found.data[order].astype(np.float64)])
        return self._job.folder.write_table(
            "classes", table.append_column("strongest", [np.diff(senses, prepend=-1) > 0])
        )

    def _score_pairs(self, lexicon: Lexicon) -> None:
        baseline = self._baseline_of(lexicon.inventory)
        for task, golds in [("similarity", self._golds.similarity), ("compositionality", self._golds.compositionality)]:
            for gold in golds:
                theirs = self._of_baseline(baseline, predict_similarities, gold) if baseline else None
                results = score_similarities(gold, predict_similarities(lexicon, gold), theirs, self._job.config.seed)
                self._add(lexicon, task, gold.name, "all", baseline.model if baseline else "", results)

    def _score_classes(self, lexicon: Lexicon, spaces: Callable[[tuple[str, ...]], SenseSpace]) -> None:
        config, inventory, golds = self._job.config, lexicon.inventory, self._golds.classes
        baseline = self._baseline_of(inventory)
        for gold in golds:
            missing = [verb for verb in gold.verbs if verb not in inventory.verbs]
            self._coverage.append(
                Coverage(model=inventory.model, layer=inventory.layer, gold=gold.name, missing=missing)
            )
        cases = [case for gold in golds for case in subsets(gold, self._sample.complex_verbs)]
        # Paper 2 has a file for each particle, and scores them together too.
        if config.language == "de" and len(golds) > 1:
            cases.append(
                ("all", VerbClasses("all class files", tuple(members for gold in golds for members in gold.classes)))
            )
        for subset, gold in cases:
            verbs = tuple(verb for verb in gold.verbs if verb in inventory.verbs)
            results = [Result("bcubed_f1", None, 0.0, k_choice="gold")]
            if verbs:
                comparable = baseline is not None and all(verb in baseline.verbs for verb in verbs)
                theirs = self._of_baseline(baseline, self._fuzzy, gold, verbs) if baseline and comparable else None
                results, by_seed = score_classes(spaces(verbs), gold, config.evaluate, theirs)
                self._clustered[subset, gold].append(_Clustered(inventory, verbs, by_seed))
            self._add(
                lexicon, "classes", gold.name, subset, f"fuzzy c-means on {baseline.model}" if baseline else "", results
            )

    def _fuzzy(self, lexicon: Lexicon, gold: VerbClasses, verbs: tuple[str, ...]) -> object:
        config = self._job.config
        return fuzzy_baseline(SenseSpace(lexicon, list(verbs), config.seed), gold, config.evaluate)

    def _compare_models(self) -> Iterator[dict[str, Any]]:
        """Every two, on the verbs that both cover."""
        for (subset, gold), models in self._clustered.items():
            for a, b in combinations(models, 2):
                if not (verbs := sorted(set(a.verbs) & set(b.verbs))):
                    continue
                ours, theirs = ([each[np.isin(model.verbs, verbs)] for each in model.by_seed] for model in (a, b))
                names = a.inventory.model, a.inventory.layer, b.inventory.model, b.inventory.layer, gold.name, subset
                found = compare_clusterings(ours, theirs, membership(verbs, gold.classes), self._job.config.seed)
                for metric, comparison in found.items():
                    yield dict(zip(_COMPARISONS, (*names, metric, *comparison), strict=True))

    def _score_uses(self, lexicon: Lexicon, uses: GoldUses) -> None:
        seed = self._job.config.seed
        for gold in self._golds.nonliteral:
            if (gold.name,) not in self._baselines:  # the same for every model with one sense a verb
                self._baselines[gold.name,] = predict_nonliteral(gold, [0] * len(gold.uses), seed)
            senses, theirs = uses.senses_of_labelled(lexicon, gold), self._baselines[gold.name,]
            ours = predict_nonliteral(gold, senses.tolist(), seed) if np.any(senses) else theirs
            results = score_nonliteral(gold, lexicon, ours, theirs, seed)
            self._add(lexicon, "nonliteral", gold.name, "all", "one sense", results)
        for tagged in self._golds.senses:
            verbs = uses.tagged_verbs(lexicon, tagged)
            results = score_senses(list(verbs.values()), len(verbs) / max(len(tagged.words), 1), seed)
            self._add(lexicon, "senses", tagged.name, "all", "one sense", results)

    def _baseline_of(self, inventory: Inventory) -> Inventory | None:
        wanted = model_named(inventory.model, self._job.config).baseline, inventory.layer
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
            name = "the control" if result.metric.startswith("control_") else baseline
            compared = {"baseline": name, **result.comparison._asdict()} if result.comparison else {}
            self._rows.append(common | result._asdict() | compared)
