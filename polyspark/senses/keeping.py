"""What an inventory records for a model that keeps its senses. The induce stage and an edit both fill it in."""

from collections.abc import Mapping, Sequence

from polyspark.store.edits import Edit
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory, SampleRecord, Shard
from polyspark.store.senses import read_senses
from polyspark.store.shards import Shelf


def bases_of(
    shelf: Shelf, sample: SampleRecord, features: Mapping[str, Shard], edits: Mapping[str, Sequence[Edit]]
) -> dict[str, str]:
    """Return each verb's basis. Its published senses are up to date for as long as that stays the same."""
    return {
        lemma: fingerprint([shelf.name, verb.key, features.get(lemma), [edit.id for edit in edits[lemma]]])
        for lemma, verb in sample.verbs.items()
    }


def note_edits(folder: RunFolder, inventory: Inventory, lemmas: Sequence[str]) -> None:
    """Add to an inventory the labels that some verbs' edits have given, and the problems that they have met."""
    for table in read_senses(folder, inventory, lemmas, ["given_label", "problems"]):
        labels = zip(table["sense_id"].to_pylist(), table["given_label"].to_pylist(), strict=True)
        inventory.labels |= {sense: label for sense, label in labels if label}
        inventory.problems |= dict(table["problems"][0].as_py())


def corrections_of(inventory: Inventory, edits: Sequence[Edit]) -> list[Edit]:
    """Return the edits by which the user has changed what an inventory's scores are computed from."""
    return [edit for edit in edits if edit.lemma in inventory.bases and edit.kind != "afresh"]
