"""A run as a notebook shows it: the first targets' senses, each with a few of its uses."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polyspark.run import Run

_MOST_TARGETS = 10
_MOST_USES = 3
_MOST_WORDS = 5
_CHARACTERS_AROUND = 80
# A notebook would otherwise read the text between two dollar signs as mathematics.
_PLAIN = 'class="tex2jax_ignore mathjax_ignore"'


def run_as_html(run: Run) -> str:
    """Return a run's summary and a table of its senses. All text from the corpora is escaped."""
    lemmas = list(run.sample.verbs)
    notes = [f"{len(lemmas):,} target(s), with {sum(run.sample.counts.values()):,} use(s)."]
    rows = []
    if "induce" in run.manifest.stages:
        with_senses = [lemma for lemma in lemmas if lemma in run.inventory().verbs]
        rows = [row for lemma in with_senses[:_MOST_TARGETS] for row in _sense_rows(run, lemma)]
        if len(with_senses) > _MOST_TARGETS:
            notes.append(f"The first {_MOST_TARGETS} are shown.")
    notes += run.sample.warnings(_MOST_TARGETS)
    header = _row("th", "sense", "share", "like", "uses")
    table = f"<table>{header}{''.join(rows)}</table>" if rows else ""
    return f"<div {_PLAIN}><p>{'<br>'.join(map(escape, notes))}</p>{table}</div>"


def _sense_rows(run: Run, lemma: str) -> list[str]:
    contexts = {row["context_id"]: row for row in run.contexts(lemma).to_pylist()}
    assignments = run.assignments(lemma=lemma).to_pylist()
    rows = []
    for sense in run.senses(lemma=lemma).drop_columns("vector").to_pylist():
        uses = [contexts[each["context_id"]] for each in assignments if each["sense_id"] == sense["sense_id"]]
        name = f"{sense['sense_id']} {sense.get('label') or ''}".strip()
        like = ", ".join((sense.get("substitutes") or [])[:_MOST_WORDS])
        lines = "<br>".join(map(_marked, uses[:_MOST_USES]))
        rows.append(_row("td", escape(name), f"{sense['share']:.0%}", escape(like), lines))
    return rows


def _marked(context: dict[str, Any]) -> str:
    text, start, end = context["text"], context["start"], context["end"]
    left, right = text[max(start - _CHARACTERS_AROUND, 0) : start], text[end : end + _CHARACTERS_AROUND]
    return f"{escape(left)}<b>{escape(text[start:end])}</b>{escape(right)}"


def _row(element: str, *cells: str) -> str:
    return "<tr>" + "".join(f'<{element} style="text-align:left">{cell}</{element}>' for cell in cells) + "</tr>"
