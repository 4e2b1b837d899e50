"""The tables of scores that the terminal and the page both show."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from polyspark.models.published import PAPER_1, SENSES_PER_VERB, published
from polyspark.report.summary import target_word, variant_name
from polyspark.run import Run

METRIC_NAMES = {
    "bounded_f1": "bounded F1",
    "bcubed_f1": "B-Cubed",
    "clusters_per_verb": "clusters a verb",
    "printed_f1": "printed F1",
    "mpur": "mPUR",
    "wacc": "wACC",
    "mean_cluster_size": "cluster size",
}


_TASK_METRICS = {
    "classes": METRIC_NAMES,
    "similarity": {"spearman": "ρ, mean vector", "spearman_maxsim": "ρ, MaxSim", "spearman_avgsim": "ρ, AvgSim"},
    "senses": {
        "ari": "ARI",
        "bcubed_f1": "B-Cubed",
        "v_measure": "V-measure",
        "paired_f1": "paired F",
        "inflection_ari": "ARI with form",
    },
    "nonliteral": {"precision": "precision", "recall": "recall", "f1": "F1"},
}
_TASK_METRICS["compositionality"] = _TASK_METRICS["similarity"]
_COMPARED = {"classes": "bcubed_f1", "nonliteral": "f1", "senses": "ari"}
_PAPER_1_METRICS = ("printed_f1", "mpur", "wacc", "mean_cluster_size")
_DETAILS = _PAPER_1_METRICS[1:]
_WITHOUT_CHANCE = ("clusters_per_verb", "mean_cluster_size", *_TASK_METRICS["similarity"])


class Cell(NamedTuple):
    value: str
    aside: str = ""
    paper: str = ""  # what a paper prints for this model and score


@dataclass(frozen=True)
class ScoreTable:
    title: str
    headings: list[str]
    rows: dict[str, list[Cell]]  # by model
    caption: str
    sources: list[str]  # of the papers' figures


def _for_each(run: Run) -> str:
    word = target_word(run)
    return f"{'an' if word[0] in 'aeiou' else 'a'} {word}"


def metric_names(run: Run) -> dict[str, dict[str, str]]:
    """By task and metric."""
    return _TASK_METRICS | {"classes": METRIC_NAMES | {"clusters_per_verb": f"clusters {_for_each(run)}"}}


def score_tables(run: Run, *, details: bool) -> list[ScoreTable]:
    """One for each gold set, subset and choice of k; and one of the senses' numbers and likeness."""
    if "evaluate" not in run.manifest.stages:
        return []
    groups: dict[tuple[str, str, str, str | None], dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for row in run.metrics().to_pylist():
        group = groups[row["task"], row["gold"], row["subset"], row["k_choice"]]
        group[variant_name(row["model"], row["layer"])][row["metric"]] = row
    tables, paper_1_tables = [], []
    for (task, gold, subset, k_choice), models in groups.items():
        if task == "classes" and any(found["bcubed_f1"]["model"] in PAPER_1 for found in models.values()):
            paper_1_tables.append(_paper_1_table(run, gold, subset, k_choice, models, details=details))
        if k_choice not in (None, "gold"):  # the best k is the best by paper 1's measure
            continue
        metrics = [metric for metric in _TASK_METRICS[task] if metric not in _PAPER_1_METRICS]
        tables.append(_score_table(run, task, gold, subset, k_choice, models, metrics))
        if (task, k_choice) == ("classes", "gold"):
            tables.append(_fairness_table(run, gold, subset, models))
        elif task == "senses":
            found = max(models.values(), key=len)
            cells = [Cell(_short(found.get(metric, {}).get("baseline_mean"))) for metric in _TASK_METRICS[task]]
            tables[-1].rows["one sense"] = cells + [Cell("-")] * (len(tables[-1].headings) - len(cells))

    rows = {}
    for row in run.sense_figures().to_pylist():
        model, layer, senses, *cosines = row.values()
        first = Cell(_short(senses), paper=SENSES_PER_VERB.get(model, ""))
        rows[variant_name(model, layer)] = [first, *(Cell(_short(cosine)) for cosine in cosines)]
    headings = [f"senses {_for_each(run)}", "least", "quartile", "median", "quartile", "largest"]
    caption = f"and the cosines between two senses of one {target_word(run)}"
    sources = ["paper 2, section 5: DECOW"] if any(cells[0].paper for cells in rows.values()) else []
    return [*tables, *paper_1_tables, ScoreTable("Senses", headings, rows, caption, sources)]


def _paper_1_table(
    run: Run, gold: str, subset: str, k_choice: str | None, models: dict[str, dict[str, Any]], *, details: bool
) -> ScoreTable:
    """Return the one kind of table that has the printed F1, which is there to be compared with the paper's."""
    metrics = [metric for metric in METRIC_NAMES if details or metric not in _DETAILS]
    table = _score_table(run, "classes", gold, subset, k_choice, models, metrics, with_gain=False)
    caption = f"{table.caption}. Printed F1 rewards extra senses and can pass 1."
    return replace(table, title=f"Paper 1's table. {table.title}", caption=caption)


def _score_table(
    run: Run,
    task: str,
    gold: str,
    subset: str,
    k_choice: str | None,
    models: dict[str, dict[str, Any]],
    metrics: list[str],
    *,
    with_gain: bool = True,
) -> ScoreTable:
    names = {metric: metric_names(run)[task][metric] for metric in metrics}
    compared = _COMPARED.get(task, "spearman")
    baselines = list(dict.fromkeys(filter(None, (found[compared]["baseline"] for found in models.values()))))
    baselines = baselines if with_gain else []
    rows, sources = {}, set()
    for model, found in models.items():
        main = found[compared]
        rows[model] = [Cell(str(main["k"] or "-"))] if k_choice else []
        for metric in names:
            cell = _score_cell(found.get(metric))
            if paper := published(main["model"], task, gold, subset, metric, k_choice):
                cell = cell._replace(paper=_short(paper.value, "g").ljust(3, "0"))
                sources.add(paper.source)
            rows[model].append(cell)
        rows[model].append(Cell(f"{main['coverage']:.1%}"))
        if baselines:
            rows[model].append(_gain_cell(main))

    choice = {None: "", "gold": ", at the gold number of classes"}.get(k_choice, f", at the best k ({k_choice})")
    title = f"{gold}{_of_subset(subset)}: {task}{choice}"
    notes = {
        "classes": ["mean ±deviation over seeds, and chance"],
        "nonliteral": ["beside chance"],
        "senses": ["means over words, beside chance"],
    }.get(task, [])
    if baselines:
        notes.append(f"gain in {names[compared]} over {' or '.join(baselines)}, with its 95% interval")
    headings = [*["k"] * bool(k_choice), *names.values(), "coverage", *["gain"] * bool(baselines)]
    return ScoreTable(title, headings, rows, "; ".join(notes), sorted(sources))


def _fairness_table(run: Run, gold: str, subset: str, models: dict[str, dict[str, Any]]) -> ScoreTable:
    best = max(models, key=lambda model: models[model].get("bounded_f1", {}).get("mean", 0))
    behind: dict[str, dict[str, Any]] = {}
    for row in run.comparisons().to_pylist():
        first, second = variant_name(row["model"], row["layer"]), variant_name(row["other"], row["other_layer"])
        if (row["gold"], row["subset"], row["metric"]) == (gold, subset, "bounded_f1") and best in (first, second):
            turned = {"gain": -row["gain"], "gain_low": -row["gain_high"], "gain_high": -row["gain_low"]}
            behind |= {second: turned} if first == best else {first: row}
    rows = {
        model: [
            *(_gain_cell(found.get(f"control_{metric}")) for metric in ("bounded_f1", "bcubed_f1")),
            _gain_cell(behind.get(model)),
            Cell(_short(found.get("stability", {}).get("mean"))),
        ]
        for model, found in models.items()
    }
    headings = ["bounded F1 over control", "B-Cubed over control", "bounded F1 over the best", "stability"]
    caption = (
        f"95% intervals. The control has one vector {_for_each(run)}, in as many classes as the model gives it. "
        "Stability is B-Cubed between two seeds."
    )
    return ScoreTable(f"{gold}{_of_subset(subset)}: do the senses help?", headings, rows, caption, [])


def _of_subset(subset: str) -> str:
    return "" if subset == "all" else f", verbs in {subset}-"


def _gain_cell(row: dict[str, Any] | None) -> Cell:
    if row is None or row["gain"] is None:
        return Cell("-")
    return Cell(_short(row["gain"], "+.3f"), f"{_short(row['gain_low'], '+.3f')} to {_short(row['gain_high'], '+.3f')}")


def _score_cell(row: dict[str, Any] | None) -> Cell:
    if row is None or row["mean"] is None:
        return Cell("-")
    shape = ".1f" if row["metric"] == "mean_cluster_size" else ".2f"
    value = _short(row["mean"], shape) + ("" if row["sd"] is None else f" ±{_short(row['sd'], shape)}")
    return Cell(value, "" if row["metric"] in _WITHOUT_CHANCE else _short(row["chance"]))


def _short(value: float | None, shape: str = ".2f") -> str:
    return "-" if value is None else re.sub(r"^([+-]?)0\.", r"\1.", format(value, shape))
