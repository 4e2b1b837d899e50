"""report.html: one offline page with the scores, the classes, and examples of each sense."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from polyspark.errors import without_credentials
from polyspark.report.summary import facts, score_tables, variant_name
from polyspark.run import Run
from polyspark.store.records import Inventory
from polyspark.store.senses import read_senses
from polyspark.store.shards import read_shards

_MOST_VERBS = 1000  # with examples; the page should open at once
_EXAMPLES = 3
_SIDE = 70  # characters on each side of the verb


@dataclass(frozen=True)
class _Sense:
    sense_id: str
    share: float
    class_id: int
    examples: list[tuple[str, str, str, str]]  # left, verb, right, source


def render_report(run: Run) -> str:
    shown = run.inventory()
    memberships = run.classes(shown.model, shown.layer).to_pylist()
    classes: dict[int, dict[str, None]] = defaultdict(dict)
    for row in memberships:
        classes[row["class_id"]][row["lemma"]] = None
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    verbs = _verbs(run, shown, {row["sense_id"]: row["class_id"] for row in memberships})
    return environment.get_template("page.html").render(
        name=without_credentials(run.folder.location).rstrip("/").rpartition("/")[2],
        facts=facts(run),
        score_tables=score_tables(run, details=True),
        shown=variant_name(shown.model, shown.layer),
        classes=sorted(classes.items()),
        verbs=verbs,
        anchors={lemma: number for number, lemma in enumerate(verbs)},
        all_verbs=len(shown.verbs),
        counts=run.sample.counts,
        settings=yaml.safe_dump(run.manifest.settings, sort_keys=False, allow_unicode=True),
        encoder=run.induction.encoder,
        manifest=run.manifest,
    )


def _verbs(run: Run, inventory: Inventory, class_of: dict[str, int]) -> dict[str, list[_Sense]]:
    lemmas = sorted(sorted(inventory.verbs, key=lambda lemma: -run.sample.counts[lemma])[:_MOST_VERBS])
    columns = ["context_id", "text", "start", "end", "corpus", "document"]
    all_contexts = read_shards(run.folder, [run.sample.verbs[lemma].shard for lemma in lemmas], columns)
    all_senses = read_senses(run.folder, inventory, lemmas, ["share", "context_ids"])
    verbs: dict[str, list[_Sense]] = {}
    for lemma, contexts, senses in zip(lemmas, all_contexts, all_senses, strict=True):
        # Ids are hashes, so a sense's first contexts are a random draw.
        senses = senses.set_column(3, "context_ids", pc.list_slice(senses["context_ids"], 0, _EXAMPLES))
        examples = contexts.filter(pc.is_in(contexts["context_id"], pc.list_flatten(senses["context_ids"])))
        by_id = {row["context_id"]: row for row in examples.to_pylist()}
        verbs[lemma] = [
            _Sense(
                sense["sense_id"],
                sense["share"],
                class_of[sense["sense_id"]],
                [_concordance_line(by_id[context]) for context in sense["context_ids"]],
            )
            for sense in senses.to_pylist()
        ]
    return verbs


def _concordance_line(context: dict[str, Any]) -> tuple[str, str, str, str]:
    text, start, end = context["text"], context["start"], context["end"]
    left = text[:start] if start <= _SIDE else "…" + text[start - _SIDE : start]
    right = text[end:] if len(text) - end <= _SIDE else text[end : end + _SIDE] + "…"
    return left, text[start:end], right, f"{context['corpus']}, {context['document']}"
