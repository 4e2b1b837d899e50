"""Turns the ids that a user gives into what the log holds, and refuses those that the published result lacks."""

import re
from collections.abc import Sequence
from typing import Any

from polyspark.editing.revision import editable_inventory
from polyspark.errors import PolysparkError
from polyspark.run import Run
from polyspark.senses.examples import Examples
from polyspark.store.edits import Edit, Example, NamedClass, NamedSense, in_force
from polyspark.store.senses import sense_id

NEW = "new"  # in place of a sense's number
_SENSES_OF_A_CLASS = 5


class Namer:
    """Names the senses, lines and classes of a run as it is published."""

    def __init__(self, run: Run, log: Sequence[Edit]) -> None:
        self._run, self._inventory = run, editable_inventory(run)
        self._taught = {edit.line.context_id or "" for edit in in_force(log) if edit.line}

    def lemma(self, word: str) -> str:
        """Return the target that a word means, which must have senses."""
        lemma = self._run.target(word)
        if lemma not in self._inventory.verbs:
            raise PolysparkError(f"{lemma!r} is a target, but has no senses")
        return lemma

    def parts(self, sense: str) -> tuple[str, str]:
        """Return the lemma in a sense's id, and what follows the `#`."""
        match = re.fullmatch(rf"(?s)(.+)#([0-9]{{1,9}}|{NEW})", str(sense).strip().lower())
        if match is None:
            raise PolysparkError(f"{sense!r} is no id of a sense, such as 'freeze#2'; `polyspark show` lists the ids")
        return self.lemma(match[1]), match[2]

    def senses(self, ids: Sequence[str]) -> tuple[str, list[NamedSense]]:
        """Return the lemma of some senses, and the senses. They must be different ones of one verb."""
        parts = list(map(self.parts, ids))
        lemmas = list(dict.fromkeys(lemma for lemma, _ in parts))
        if len(lemmas) > 1:
            raise PolysparkError(f"these are senses of {' and '.join(lemmas)}, and must all be of one word")
        examples = self.examples(lemmas[0])
        present = examples.senses(self._inventory)
        wanted = [f"{lemma}#{NEW}" if number == NEW else sense_id(lemma, int(number)) for lemma, number in parts]
        for sense in wanted:
            if sense not in present:
                raise PolysparkError(f"there is no sense {sense!r}; those of {lemmas[0]} are {', '.join(present)}")
            if wanted.count(sense) > 1:
                raise PolysparkError(f"{sense} is named twice")
        return lemmas[0], [self.sense(examples, present[sense]) for sense in wanted]

    def sense(self, examples: Examples, stored: dict[str, Any]) -> NamedSense:
        """Return a row of stored senses as an edit names it."""
        return examples.named(stored, self._taught)

    def line(self, lemma: str, context_id: int | str) -> Example:
        """Return one of a verb's sampled contexts."""
        examples, written = self.examples(lemma), str(context_id).strip().removeprefix("'")  # as the CSV files mark it
        if not re.fullmatch("[0-9]{1,19}", written) or int(written) not in examples:
            advice = f"`polyspark show RUN {lemma} --ids` and the exported concordances have the ids"
            raise PolysparkError(f"{context_id} is no id of a sampled context of {lemma}; {advice}")
        return examples.example(int(written))

    def classes(self, numbers: Sequence[int]) -> list[NamedClass]:
        """Return some different classes, each with the senses that are most firmly in it."""
        classing = self._run.classing(self._inventory.model, self._inventory.layer)
        assert classing.forming is not None
        table = self._run.folder.read_table(classing.file).sort_by([("membership", "descending")])
        rows = table.filter(table["strongest"]).select(["lemma", "sense_id", "class_id"]).to_pylist()
        named = []
        for number in numbers:
            members = [row for row in rows if row["class_id"] == number][:_SENSES_OF_A_CLASS]
            if not members:
                raise PolysparkError(f"there is no class {number!r}; `polyspark show` gives each sense's class")
            if numbers.count(number) > 1:
                raise PolysparkError(f"class {number} is named twice")
            senses = [self._member(row["lemma"], row["sense_id"]) for row in members]
            label = classing.labels.get(number)
            named.append(NamedClass(id=number, numbering=classing.forming.numbering, label=label, senses=senses))
        return named

    def examples(self, lemma: str) -> Examples:
        """Return a verb's sampled contexts."""
        return Examples(self._run.folder, self._run.sample, lemma)

    def _member(self, lemma: str, sense: str) -> NamedSense:
        examples = self.examples(lemma)
        return examples.named(examples.senses(self._inventory)[sense], most=1)
