"""All that a verb's senses are drawn from: its sampled uses as points, and the examples that its edits name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels
from polyspark.config.settings import Config
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.inducing import find_senses, least_contexts
from polyspark.models.adaptive.memory import Memory, packed, unpacked
from polyspark.models.adaptive.rule import Rule
from polyspark.store.edits import Edit, Example, example_key
from polyspark.store.fingerprint import fingerprint

Encode = Callable[[list[Example]], tuple[Flags, Floats]]  # gives which examples have a point, and those points


@dataclass
class Uses:
    """One verb's uses. A *row* is a sampled context's place among the `ids` and `points`."""

    ids: NDArray[np.int64]
    points: Floats
    spread: float
    config: Config
    metric: str
    choices: str  # see `Memory`
    memory: Memory | None
    rows: dict[str, int] = field(default_factory=dict)  # of the examples that are in the sample, by their keys
    examples: dict[str, bytes] = field(default_factory=dict)  # the points of all examples, as `Memory` holds them
    serial: int = field(init=False)

    def __post_init__(self) -> None:
        self.serial = self.memory.serial if self.memory else 0

    def find_examples(self, edits: Sequence[Edit], contexts: pa.Table, encode: Encode) -> None:
        """Give the edits' examples their points. Only those that have never been in the sample are encoded."""
        wanted = {example.key: example for edit in edits for example in edit.examples()}
        if not wanted:
            return
        keys = map(example_key, contexts["text"].to_pylist(), contexts["start"].to_pylist())
        self.rows = {key: row for row, key in enumerate(keys) if key in wanted}
        remembered = self.memory.points if self.memory else {}
        self.examples = {key: point for key, point in remembered.items() if key in wanted}
        self.examples |= {key: packed(self.points[row]) for key, row in self.rows.items()}
        if lacking := [key for key in wanted if key not in self.examples]:
            encoded, points = encode([wanted[key] for key in lacking])
            self.examples |= dict.fromkeys(lacking, b"")
            self.examples |= zip(compress(lacking, encoded), map(packed, points), strict=True)

    def point_of(self, key: str) -> Floats | None:
        """Return an example's point, or None if the encoder cannot see its word."""
        return unpacked(self.examples[key]) if self.examples.get(key) else None

    def next_serial(self) -> int:
        """Return a number that none of the verb's parts or senses has been made under."""
        self.serial += 1
        return self.serial

    @cached_property
    def key(self) -> str:
        """A fingerprint of the sample."""
        return fingerprint(self.ids.tobytes())

    @property
    def least(self) -> int:
        """How many contexts a sense needs."""
        return least_contexts(len(self.ids), self.config.adaptive)

    @cached_property
    def fresh(self) -> tuple[Labels, Rule]:
        """The senses that a run from scratch would find."""
        return find_senses(self.points, self.spread, self.config.adaptive, self.config.senses.most)
