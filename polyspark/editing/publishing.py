"""Publishes a revision: the log first, then the senses, the classes and the page, as far as the edits change them."""

from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa

from polyspark.classes.editing import EditedClasses
from polyspark.classes.keeping import read_unedited, sense_ids, write_unedited
from polyspark.editing.revision import Revision
from polyspark.report.refreshing import refreshed_report
from polyspark.run import Run
from polyspark.senses.keeping import note_edits
from polyspark.senses.lineage import number_edited_senses
from polyspark.store.edits import in_force, write_log
from polyspark.store.fingerprint import fingerprint
from polyspark.store.layouts import carry_layout
from polyspark.store.lock import Writer
from polyspark.store.publishing import publish_with_page
from polyspark.store.records import Inventory
from polyspark.store.senses import parts_of_id, read_senses


def publish(revision: Revision, writer: Writer) -> Run:
    """Log the edits and publish their result. After a kill, the next edit or run goes on from the log."""
    run, folder = revision.run, revision.run.folder
    writer.confirm()
    edit_log = write_log(folder, revision.log)
    edit_ids = [edit.id for edit in in_force(revision.log)]
    inventory = _stored_inventory(revision)
    lineages = number_edited_senses(folder, revision.lineages, inventory, revision.lemmas)
    note_edits(folder, inventory, revision.lemmas)
    inventories = [inventory if each is revision.inventory else each for each in run.induction.inventories]
    update = {"inventories": inventories, "lineages": lineages, "edits": edit_ids, "edit_log": edit_log}

    manifest = run.manifest.model_copy(deep=True)
    manifest.published, manifest.report = datetime.now(UTC).isoformat(timespec="seconds"), None
    name = f"stages/induce-{fingerprint('edited', manifest.last_induction, edit_ids)}.json"
    manifest.stages["induce"] = manifest.last_induction = name
    folder.write_record(name, run.induction.model_copy(update=update))
    if "evaluate" in manifest.stages:
        manifest.stages["evaluate"] = _carry_evaluation(revision, inventory, name)
    edited = Run(folder.location, manifest)
    if page := refreshed_report(run, edited, revision.lemmas):
        publish_with_page(folder, writer, manifest, page)
    else:
        writer.publish(manifest.model_dump_json().encode())
    return edited


def _stored_inventory(revision: Revision) -> Inventory:
    """Store the changed verbs' senses, and return the inventory without their numbers, labels and problems."""
    before, changed = revision.inventory, set(revision.lemmas)
    verbs = dict(before.verbs)
    for tables in revision.senses():
        verbs |= revision.shelf.write(tables)
    unchanged_edits = {edit.id for lemma, edits in revision.edits.items() if lemma not in changed for edit in edits}
    labels = {sense: label for sense, label in before.labels.items() if parts_of_id(sense)[0] not in changed}
    problems = {edit: why for edit, why in before.problems.items() if edit in unchanged_edits}
    return before.model_copy(update={"verbs": verbs, "bases": revision.bases, "labels": labels, "problems": problems})


def _carry_evaluation(revision: Revision, inventory: Inventory, induction_name: str) -> str:
    """Store an evaluation that fits the edited senses, and return its name.

    Forming classes and scoring take long. Until the next run, a new sense has the class, the neighbours and the place
    of that which it came from.
    """
    run, folder = revision.run, revision.run.folder
    classing = run.evaluation.classing_of(inventory)
    assert classing is not None and classing.forming is not None
    has_same_ids = inventory.numbers == revision.inventory.numbers
    if has_same_ids and not any(edit.classes for edit in revision.log):
        return run.manifest.stages["evaluate"]
    forming, origins = classing.forming, _origins(revision, inventory)
    unedited, guessed = read_unedited(folder, forming.file)
    if new := {sense: unedited[origin] for sense, origin in origins.items() if sense not in unedited}:
        unedited |= new
        forming = forming.model_copy(update={"file": write_unedited(folder, unedited, guessed | new.keys())})
    classes = EditedClasses(folder, run.sample, inventory, forming, unedited)
    classes.apply(in_force(revision.log))
    carried = classes.store(classing)
    if not has_same_ids:
        old_ids, new_ids = sense_ids(revision.inventory), sense_ids(inventory)
        carried.layout = carry_layout(folder, classing.layout, inventory, old_ids, new_ids, origins)
    classings = [carried if each is classing else each for each in run.evaluation.classings]
    name = f"stages/evaluate-{fingerprint('edited', induction_name)}.json"
    folder.write_record(name, run.evaluation.model_copy(update={"classings": classings}))
    return name


def _origins(revision: Revision, inventory: Inventory) -> dict[str, str]:
    """Map each sense that was not published before to the published one that had most of its contexts."""
    folder, origins = revision.run.folder, {}
    tables = (read_senses(folder, each, revision.lemmas, ["context_ids"]) for each in (revision.inventory, inventory))
    for before, after in zip(*tables, strict=True):
        old, new = _members(before), _members(after)
        holders = {context: sense for sense, contexts in old.items() for context in contexts}
        for sense in (each for each in new if each not in old):
            votes = Counter(holders[context] for context in new[sense] if context in holders)
            origins[sense] = votes.most_common(1)[0][0] if votes else next(iter(old))
    return origins


def _members(senses: pa.Table) -> dict[str, list[int]]:
    return dict(zip(senses["sense_id"].to_pylist(), senses["context_ids"].to_pylist(), strict=True))
