"""report.html: the explorer, as one page that needs no other file and no network."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

import yaml
from jinja2 import Environment, StrictUndefined

from polyspark.models.published import SENSES_PER_VERB
from polyspark.report.payload import parts, shown_inventories
from polyspark.report.refreshing import parts_in, published_page
from polyspark.report.scores import score_tables
from polyspark.report.summary import edits_note, facts, last_update, target_word, variant_name
from polyspark.run import Run
from polyspark.run.edits import UNDONE

# They become one script, in this order, with `main` last.
_SCRIPTS = ["dom", "data", "charts", "overview", "map", "gold", "classes", "search", "verb"]
_MOST_WORDS = 1000
_MOST_CHANGES = 20


def render_report(run: Run, editable_version: str | None = None) -> str:
    """Return the page of a run that has been evaluated. With the result's version, it is the page that can edit."""
    shown = shown_inventories(run)
    stored = published_page(run) if editable_version else None
    scripts = [*_SCRIPTS, *(["edit"] if editable_version else []), "main"]
    standing = [edit["edit"] for edit in run.edits().to_pylist() if edit["state"] != UNDONE]
    evaluated = [variant_name(each.model, each.layer) for each in run.evaluation.classings]
    models = [variant_name(each.model, each.layer) for each in shown]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(_source("page.html")).render(
        name=run.folder.name,
        word=target_word(run),
        models=models,
        left_out=[model for model in evaluated if model not in models],
        facts=facts(run, _MOST_WORDS),
        changes=last_update(run, _MOST_CHANGES),
        score_tables=score_tables(run, details=True),
        paper_2=any(each.model in SENSES_PER_VERB for each in run.evaluation.classings),
        settings=yaml.safe_dump(run.manifest.settings, sort_keys=False, allow_unicode=True),
        encoder=run.induction.encoder,
        manifest=run.manifest,
        parts=parts_in(stored).items() if stored else parts(run, shown),
        edits_note=edits_note(run),
        last_edit=standing[-1] if standing else None,
        editable_version=editable_version,
        editable_model=next((variant_name(each.model, each.layer) for each in shown if each.bases), None),
        script="\n".join(_source(f"{name}.js") for name in scripts),
        style=_source("style.css"),
        digest=_digest,
    )


def _digest(text: str) -> str:
    """Return the hash by which the page's content security policy allows its own script or style."""
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"


def _source(name: str) -> str:
    return (files(__package__) / "explorer" / name).read_text(encoding="utf-8")
