"""What `polyspark edit` prints."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from polyspark.report.plain import printable
from polyspark.run import Run
from polyspark.run.edits import APPLIED
from polyspark.store.senses import read_senses

_MOST_VERBS = 10  # whose senses are listed after a change
_AROUND = 70  # characters on each side of a line's word


def log_line(edit: dict[str, Any]) -> str:
    """Return a row of `Run.edits` as a line."""
    state = "" if edit["state"] == APPLIED else f"  ({edit['state']})"
    return printable(f"{edit['number']:>3}  {edit['made'][:16].replace('T', ' ')}  {edit['edit']}{state}")


def review_line(line: dict[str, Any]) -> str:
    """Return a context as a line, with its id and its present sense."""
    text, start, end = line["text"], line["start"], line["end"]
    shown = f"{text[:start][-_AROUND:]}[{text[start:end]}]{text[end:][:_AROUND]}"
    return printable(f"{line['context_id']:>19}  {line['sense_id']}  {shown}")


def change_lines(before: pa.Table, run: Run) -> Iterator[str]:
    """Yield the entries of a run's log that differ from those `before`, and then the senses of their verbs."""
    states = dict(zip(before["number"].to_pylist(), before["state"].to_pylist(), strict=True))
    changed = [edit for edit in run.edits().to_pylist() if states.get(edit["number"]) != edit["state"]]
    yield from map(log_line, changed) if changed else ["The run has all these edits already."]
    inventory = next(each for each in run.induction.inventories if each.bases)
    lemmas = list(dict.fromkeys(edit["lemma"] for edit in changed if edit["lemma"] in inventory.verbs))
    for table in read_senses(run.folder, inventory, lemmas[:_MOST_VERBS], ["share", "label"]):
        for sense in table.to_pylist():
            yield printable(f"     {sense['sense_id']}  {sense['share']:4.0%}  {sense['label']}")
