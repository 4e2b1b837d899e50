"""The facts of a run that the terminal and the page both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polyspark.run import Run
from polyspark.skipped import Skipped

THIN = 10  # a verb with fewer sampled contexts is listed as thin
METRIC_NAMES = {
    "printed_f1": "printed F1",
    "bounded_f1": "bounded F1",
    "bcubed_f1": "B-Cubed",
    "clusters_per_verb": "clusters a verb",
    "mpur": "mPUR",
    "wacc": "wACC",
    "mean_cluster_size": "cluster size",
}


@dataclass(frozen=True)
class ScoreRow:
    model: str
    k: int
    metrics: dict[str, dict[str, Any]]  # rows of Run.metrics(), by metric


def variant_name(model: str, layer: int | None) -> str:
    return model if layer is None else f"{model}, layer {layer}"


def score_tables(run: Run) -> dict[str, list[ScoreRow]]:
    """Under a title for each gold set and choice of k."""
    tables: dict[str, dict[str, ScoreRow]] = {}
    for row in run.metrics().to_pylist() if "evaluate" in run.manifest.stages else []:
        choice = "the gold number of classes" if row["k_choice"] == "gold" else f"the best k ({row['k_choice']})"
        name = variant_name(row["model"], row["layer"])
        table = tables.setdefault(f"{row['gold']} at {choice}", {})
        table.setdefault(name, ScoreRow(name, row["k"], {})).metrics[row["metric"]] = row
    return {title: list(table.values()) for title, table in tables.items()}


def facts(run: Run, most_words: int | None = None) -> list[tuple[str, str]]:
    """Headed lines: what was read and found, and everything that was left out."""

    def listed(words: Sequence[str]) -> str:
        shown = words[:most_words]
        return f"{len(words):,}: {', '.join(shown)}{', …' if len(shown) < len(words) else ''}"

    sample, stages = run.sample, run.manifest.stages
    contexts = sum(verb.shard.rows for verb in sample.verbs.values())
    lines = [
        ("Corpora", f"{sample.tokens:,} tokens, {sample.sentences:,} sentences, {sample.files:,} file(s)"),
        ("Sample", f"{contexts:,} of {sum(sample.counts.values()):,} uses of {len(sample.verbs):,} verbs"),
    ]
    if missing := [lemma for lemma, count in sample.counts.items() if not count]:
        lines.append(("Missing verbs", listed(missing)))
    enough = min(THIN, run.manifest.settings["sample"]["per_target"])
    if thin := [f"{lemma} ({verb.shard.rows})" for lemma, verb in sample.verbs.items() if verb.shard.rows < enough]:
        lines.append((f"Thin (under {enough})", listed(thin)))

    skipped, notes = sample.skipped.model_copy(deep=True), Skipped()
    for file in run.manifest.passed_over:
        skipped.add("other files in a corpus's folder", 1, file)
    if "induce" in stages:
        skipped.merge(run.induction.skipped)
        notes = run.induction.notes
        sizes = {
            each.model: f"{each.model} {sum(shard.rows for shard in each.verbs.values()):,}"
            for each in reversed(run.induction.inventories)
        }
        lines.append(("Senses", ", ".join(reversed(sizes.values()))))
    if "evaluate" in stages:
        unscored: dict[tuple[str, tuple[str, ...]], dict[str, None]] = {}
        for coverage in run.evaluation.coverage:
            unscored.setdefault((coverage.gold, tuple(coverage.missing)), {})[coverage.model] = None
        for (gold, verbs), models in unscored.items():
            if verbs:
                lines.append(("Not scored", f"of {gold}, for {', '.join(models)}, {listed(verbs)}"))
    for heading, tallies in [("Skipped", skipped), ("Note", notes)]:
        lines += [(heading, f"{what}: {n.count:,} (first: {n.example})") for what, n in tallies.root.items()]
    if not skipped.root:
        lines.append(("Skipped", "nothing"))
    return lines
