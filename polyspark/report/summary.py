"""The facts of a run that the terminal and the page both show."""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

from polyspark.run import Run
from polyspark.store.skipped import Skipped

THIN = 10  # a verb with fewer sampled contexts is listed as thin


def variant_name(model: str, layer: int | None) -> str:
    return model if layer is None else f"{model}, layer {layer}"


def target_word(run: Run) -> str:
    """What the run's targets are: `verb`, say."""
    pos = run.manifest.settings["targets"].get("pos", "verb")
    return {"adj": "adjective", "adv": "adverb"}.get(pos, pos)


def facts(run: Run, most_words: int | None = None) -> list[tuple[str, str]]:
    """Headed lines: what was read and found, and everything that was left out."""

    def listed(words: Sequence[str]) -> str:
        shown = words[:most_words]
        return f"{len(words):,}: {', '.join(shown)}{', …' if len(shown) < len(words) else ''}"

    sample, stages, word = run.sample, run.manifest.stages, target_word(run)
    contexts = sum(verb.shard.rows for verb in sample.verbs.values())
    lines = [
        ("Corpora", f"{sample.tokens:,} tokens, {sample.sentences:,} sentences, {sample.files:,} file(s)"),
        ("Sample", f"{contexts:,} of {sum(sample.counts.values()):,} uses of {len(sample.verbs):,} {word}s"),
    ]
    if missing := [lemma for lemma, count in sample.counts.items() if not count]:
        lines.append((f"Missing {word}s", listed(missing)))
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
        lines += [("Encoder", str(use)) for use in run.induction.encoded_with]
        lines.append(("Senses", ", ".join(reversed(sizes.values()))))
    if "evaluate" in stages:
        skipped.merge(run.evaluation.skipped)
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


def last_update(run: Run, most: int) -> list[tuple[str, str]]:
    """Headed lines: how many senses changed, and the largest changes of each kind."""
    if "induce" not in run.manifest.stages or not run.induction.updates:
        return []
    update, changes = run.induction.updates[-1], run.changes()
    tally = f"{update.appeared:,} senses appeared, {update.vanished:,} vanished, {update.shifted:,} shifted in share"
    lines = [("Last update", f"{update.made}: {tally}")]
    sizes = pc.abs(pc.subtract(changes["share"].fill_null(0), changes["share_before"].fill_null(0)))
    changes = changes.take(pc.array_sort_indices(sizes, order="descending"))
    for kind in ("appeared", "vanished", "shifted"):
        shown = []
        for row in changes.filter(pc.field("change") == kind)[:most].to_pylist():
            shares = " to ".join(f"{row[name]:.0%}" for name in ("share_before", "share") if row[name] is not None)
            shown.append(f"{row['sense_id']} ({row['model']}, {shares})")
        if shown:
            lines.append((kind.capitalize(), ", ".join(shown) + (", …" if getattr(update, kind) > most else "")))
    return lines


def status_of(run: Run) -> dict[str, Any]:
    """For JSON."""
    manifest = run.manifest.model_dump(exclude={"index", "last_induction", "last_complete", "report", "encoder_names"})
    induced = "induce" in run.manifest.stages
    updates = [update.model_dump(exclude={"changes"}) for update in run.induction.updates] if induced else []
    encoders = [use.model_dump() for use in run.induction.encoded_with] if induced else []
    history = {"updates": updates, "changes": run.changes().to_pylist() if induced else []}
    return manifest["counters"] | manifest | {"stages": list(manifest["stages"]), "encoders": encoders} | history
