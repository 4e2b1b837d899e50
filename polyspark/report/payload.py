"""The data inside report.html: compressed parts, which the page unpacks only when they are looked at."""

import json
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import numpy as np
from isal import igzip

from polyspark.report.profile import Detail, Profile, Profiler
from polyspark.report.scores import metric_names
from polyspark.report.summary import target_word, variant_name
from polyspark.report.uses import read_uses
from polyspark.run import Run
from polyspark.store.records import Inventory

_MOST_SENSES = 60_000  # further models join the default one while the page stays within this
_LINES, _LINES_PER_SENSE = 240_000, 8
_NEAREST_IN_A_LARGE_RUN = 4
_VERBS_PER_PART = 16
_GRID = 4000  # places on the map are whole numbers up to this


def shown_inventories(run: Run) -> list[Inventory]:
    """The default model first."""
    evaluated = [each for each in run.induction.inventories if run.evaluation.classing_of(each)]
    default = run.inventory()
    first, *others = sorted(evaluated, key=lambda each: each is not default)
    shown = [first]
    for inventory in others:
        if sum(map(_senses, [*shown, inventory])) <= _MOST_SENSES:
            shown.append(inventory)
    return shown


def parts(run: Run, inventories: list[Inventory]) -> Iterator[tuple[str, str]]:
    """By name, each as JSON, gzipped, in base 64. That also keeps corpus text away from the HTML parser."""
    for name, content in _contents(run, inventories):
        text = json.dumps(content, ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"))
        yield name, b64encode(igzip.compress(text.encode(), 2, mtime=0)).decode()


def _contents(run: Run, inventories: list[Inventory]) -> Iterator[tuple[str, object]]:
    lemmas = list(run.sample.verbs)
    nearest = None if _senses(inventories[0]) <= _MOST_SENSES else _NEAREST_IN_A_LARGE_RUN
    detail = Detail(_LINES_PER_SENSE, nearest, max(1, _LINES // (len(lemmas) * len(inventories))))
    profilers = [Profiler(run, inventory, lemmas, detail) for inventory in inventories]
    columns: list[dict[str, list[int]]] = [{"senses": [], "flagged": [], "permilles": []} for _ in profilers]
    for start in range(0, len(lemmas), _VERBS_PER_PART):
        # A verb's profiles stand together, so that the lines they share compress away.
        verbs = [
            [each.profile(uses) if uses.lemma in each.inventory.verbs else None for each in profilers]
            for uses in read_uses(run, lemmas[start : start + _VERBS_PER_PART])
        ]
        for profiles in verbs:
            for own, profile in zip(columns, profiles, strict=True):
                _note(own, profile)
        yield f"verbs-{start // _VERBS_PER_PART}", verbs
    for number, (profiler, own) in enumerate(zip(profilers, columns, strict=True)):
        yield f"model-{number}", own | _map(profiler)
    yield "index", _index(run, inventories)


def _note(columns: dict[str, list[int]], profile: Profile | None) -> None:
    senses = profile["senses"] if profile else []
    columns["senses"].append(len(senses))
    columns["flagged"].append(sum(sense["mostly_form"] is not None for sense in senses))
    columns["permilles"] += [round(1000 * sense["share"]) for sense in senses]


def _map(profiler: Profiler) -> dict[str, Any]:
    """A value a sense, in the order of the verbs."""
    layout, inventory = profiler.layout, profiler.inventory
    assert layout is not None
    places = layout.places()
    # A few far islands would squeeze all else into a corner, so they are drawn in to the rim.
    low, high = np.percentile(places, [1, 99], axis=0)
    inside, rim = places.clip(low, high), np.maximum(0.1 * (high - low), 1e-9)
    places = inside + rim * np.tanh((places - inside) / rim)
    places -= places.min(axis=0)
    x, y = np.rint(places * (_GRID / max(float(places.max()), 1e-9))).astype(int).T.tolist()
    numbers = [number for lemma in inventory.verbs for number in inventory.numbers[lemma]]
    return {"numbers": numbers, "classes": layout.class_ids.tolist(), "x": x, "y": y, "exact": layout.classing.exact}


def _index(run: Run, inventories: list[Inventory]) -> dict[str, Any]:
    def named(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [row | {"name": variant_name(row["model"], row["layer"])} for row in rows]

    metrics = run.metrics().select(["model", "layer", "task", "gold", "subset", "metric", "k_choice", "mean", "chance"])
    return {
        "word": target_word(run),
        "lemmas": list(run.sample.verbs),
        "counts": [run.sample.counts[lemma] for lemma in run.sample.verbs],
        "verbsPerPart": _VERBS_PER_PART,
        "models": [variant_name(each.model, each.layer) for each in inventories],
        "golds": {gold: list(classes.items()) for gold, classes in run.evaluation.gold_classes.items()},
        "metricNames": metric_names(run),
        "metrics": metrics.to_pylist(),
        "sweep": named(run.sweep().drop_columns("sd").to_pylist()),
        "figures": named(run.sense_figures().to_pylist()),
    }


def _senses(inventory: Inventory) -> int:
    return sum(shard.rows for shard in inventory.verbs.values())
