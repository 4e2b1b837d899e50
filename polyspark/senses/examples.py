"""Names a published sense by its sentences, as an edit must, and finds it again by those."""

from collections.abc import Collection
from typing import Any

from polyspark.store.edits import Example, NamedSense
from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory, SampleRecord
from polyspark.store.senses import read_senses
from polyspark.store.shards import read_shards

_EXAMPLES = 5


class Examples:
    """One verb's sampled contexts, and their senses."""

    def __init__(self, folder: RunFolder, sample: SampleRecord, lemma: str) -> None:
        self._folder, self._lemma = folder, lemma
        [contexts] = read_shards(folder, [sample.verbs[lemma].shard], ["context_id", "text", "start", "end"])
        self._rows: dict[int, dict[str, Any]] = {row["context_id"]: row for row in contexts.to_pylist()}

    def __contains__(self, context_id: int) -> bool:
        return context_id in self._rows

    def example(self, context_id: int) -> Example:
        """Return a sampled context as an edit holds it."""
        return Example.model_validate(self._rows[context_id] | {"context_id": str(context_id)})

    def named(self, sense: dict[str, Any], taught: Collection[str] = (), most: int = _EXAMPLES) -> NamedSense:
        """Return a row of stored senses with its best examples: those whose ids are `taught`, then the surest."""
        members = zip(sense["context_ids"], sense["confidences"], strict=True)
        # A context without features has no confidence, and cannot tell where its sense is.
        best = sorted((pair for pair in members if pair[1]), key=lambda pair: (str(pair[0]) not in taught, -pair[1]))
        return NamedSense(
            id=sense.get("sense_id"),
            label=sense["given_label"],
            share=round(len(sense["context_ids"]) / len(self._rows), 4),
            examples=[self.example(context) for context, _ in best[:most]],
        )

    def senses(self, inventory: Inventory) -> dict[str, dict[str, Any]]:
        """Return the rows that `named` takes, by the senses' ids."""
        [table] = read_senses(self._folder, inventory, [self._lemma], ["context_ids", "confidences", "given_label"])
        return {row["sense_id"]: row for row in table.to_pylist()}

    def holder(self, inventory: Inventory, named: NamedSense) -> str | None:
        """Return the sense that has one of the examples or, if none is sampled, the id; None if there is neither."""
        wanted = {(example.text, example.start) for example in named.examples}
        contexts = {context for context, row in self._rows.items() if (row["text"], row["start"]) in wanted}
        senses = self.senses(inventory)
        by_id = named.id if named.id in senses else None
        return next((name for name, sense in senses.items() if contexts.intersection(sense["context_ids"])), by_id)
