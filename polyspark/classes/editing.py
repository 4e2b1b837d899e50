"""Lays the user's edits of classes over the classes as they were formed."""

from collections import Counter
from collections.abc import Iterable

from polyspark.classes.keeping import Memberships, as_table, renamed, sense_ids, strongest
from polyspark.senses.examples import Examples
from polyspark.store.edits import Edit, NamedClass
from polyspark.store.folder import RunFolder
from polyspark.store.records import Classing, Forming, Inventory, SampleRecord
from polyspark.store.senses import parts_of_id


class EditedClasses:
    """An inventory's classes after some edits."""

    def __init__(
        self, folder: RunFolder, sample: SampleRecord, inventory: Inventory, forming: Forming, unedited: Memberships
    ) -> None:
        self._folder, self._sample, self._inventory, self._forming = folder, sample, inventory, forming
        self._memberships = {sense: unedited[sense] for sense in sense_ids(inventory)}
        self._present = {number for classes in self._memberships.values() for number in classes}
        self._merged_into: dict[int, int] = {}
        self._labels: dict[int, str] = {}
        self._labelled_as: dict[int, NamedClass] = {}
        self._problems: dict[str, str] = {}

    def apply(self, edits: Iterable[Edit]) -> None:
        """Merge and label classes as those of the edits say that name any."""
        for edit in (each for each in edits if each.classes):
            found = [self._find(named) for named in edit.classes]
            numbers = [number for number in found if number is not None]
            if None in found:
                self._problems[edit.id] = f"waiting, as no sense of class {edit.classes[found.index(None)].id} is left"
            elif edit.kind == "merge-classes":
                self._merge(numbers[0], numbers[1:])
                self._labelled_as[numbers[0]] = edit.classes[0]
            else:
                self._label(numbers[0], edit)

    def store(self, classing: Classing) -> Classing:
        """Write the classes, and return a record that is like the given one but for them."""
        memberships = self._memberships
        if self._merged_into:
            memberships = {sense: renamed(classes, self._merged_into) for sense, classes in memberships.items()}
        file = self._folder.write_table("classes", as_table(memberships))
        update = {"file": file, "forming": self._forming, "labels": self._labels, "problems": self._problems}
        return classing.model_copy(update=update)

    def _merge(self, number: int, others: list[int]) -> None:
        for other in set(others) - {number}:
            self._merged_into |= {each: number for each, into in self._merged_into.items() if into == other}
            self._merged_into[other] = number
            if other in self._labels:
                self._labels.setdefault(number, self._labels.pop(other))

    def _label(self, number: int, edit: Edit) -> None:
        named, earlier = edit.classes[0], self._labelled_as.get(number)
        was_another_class = earlier is not None and earlier.numbering == named.numbering and earlier.id != named.id
        if was_another_class and self._labels.get(number) not in (None, named.label, edit.text):
            why = f"the senses of class {named.id} are now in the class labelled {self._labels[number]!r}"
            self._problems[edit.id] = f"not applied: {why}"
            return
        self._labels.pop(number, None)
        if edit.text:
            self._labels[number], self._labelled_as[number] = edit.text, named

    def _find(self, named: NamedClass) -> int | None:
        """Return a class by its id or, if that no longer holds, as the one that has most of its senses."""
        if named.numbering == self._forming.numbering and named.id in self._present:
            return self._merged_into.get(named.id, named.id)
        votes = Counter[int]()
        for sense in named.senses:
            lemma = parts_of_id(sense.id)[0] if sense.id else ""
            if lemma in self._inventory.verbs:
                holder = Examples(self._folder, self._sample, lemma).holder(self._inventory, sense)
                if holder:
                    number = strongest(self._memberships[holder])
                    votes[self._merged_into.get(number, number)] += 1
        return votes.most_common(1)[0][0] if votes else None
