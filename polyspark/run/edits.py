"""A run's edits as users read them: each one in a few words, and whether it has taken effect."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyarrow as pa

from polyspark.store.edits import Edit, read_log

if TYPE_CHECKING:
    from polyspark.run import Run

APPLIED, UNDONE = "applied", "undone"
_COLUMNS = pa.schema({"number": pa.int64()} | dict.fromkeys(["made", "kind", "lemma", "edit", "state"], pa.string()))
_AROUND = 40  # characters on each side of a moved line's word


def edit_table(run: Run) -> pa.Table:
    """Return a row for each edit in the log, the oldest first."""
    induction = run.induction
    inventories = [each for each in induction.inventories if each.bases]
    evaluated = run.evaluation.classings if "evaluate" in run.manifest.stages else []
    classings = [each for each in evaluated if each.forming]
    problems = {edit: why for each in inventories for edit, why in each.problems.items()}
    problems |= {edit: why for each in classings for edit, why in each.problems.items()}
    published = set(induction.edits)

    def state(edit: Edit) -> str:
        if edit.undone and edit.id not in published:
            return UNDONE
        if edit.undone or edit.id not in published or (edit.is_of_classes and inventories and not classings):
            return "waiting for the next `polyspark run`"
        if not inventories:
            return "waiting, as none of the run's models takes edits"
        if edit.lemma and not any(edit.lemma in each.verbs for each in inventories):
            return f"waiting, as the run has no senses of {edit.lemma}"
        return problems.get(edit.id, APPLIED)

    rows = [
        dict(zip(_COLUMNS.names, (number, edit.made, edit.kind, edit.lemma, described(edit), state(edit)), strict=True))
        for number, edit in enumerate(read_log(run.folder, induction), 1)
    ]
    return pa.Table.from_pylist(rows, _COLUMNS)


def described(edit: Edit) -> str:
    """Return an edit much as its command reads. The ids are those of its time."""
    words: list[object] = [edit.kind]
    if edit.kind in ("senses", "seed", "afresh"):
        words += [edit.lemma or "--all", edit.number]
    if line := edit.line:
        left, right = line.text[: line.start][-_AROUND:], line.text[line.end :][:_AROUND]
        words += [f"“{left}[{line.text[line.start : line.end]}]{right}” to", None if edit.senses else "a new sense"]
    words += [sense.id or f"“{sense.label}”" for sense in edit.senses]
    words += [named.id for named in edit.classes]
    if edit.text is not None:
        words.append(f"“{edit.text}”")
    return " ".join(str(word) for word in words if word is not None)
