"""One model's senses and word vectors, which is all that evaluation knows of a model."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.clustering.centres import Vectors
from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory
from polyspark.store.senses import read_senses
from polyspark.store.shards import to_matrix


class Entry(NamedTuple):
    vectors: Vectors  # a row a sense
    shares: NDArray[np.float64]
    frequency: int = 0  # in the corpus, where the model knows it


class Lexicon:
    def __init__(self, folder: RunFolder, inventory: Inventory) -> None:
        self._folder, self.inventory = folder, inventory
        shards = inventory.verbs.values()
        self._starts = dict(
            zip(inventory.verbs, np.cumsum([0, *(shard.rows for shard in shards)]).tolist(), strict=False)
        )
        # The vectors go straight into one matrix, as they can be gigabytes.
        names: list[pa.Table] = []
        tables = read_senses(folder, inventory, list(inventory.verbs), ["weight", "vector"])
        for lemma, table in zip(inventory.verbs, tables, strict=True):
            if not names:
                self.vectors = np.empty(
                    (sum(shard.rows for shard in shards), table["vector"].type.list_size), np.float32
                )
            self.vectors[self.rows(lemma)] = to_matrix(table["vector"])
            names.append(table.drop_columns("vector"))
        self.senses = pa.concat_tables(names).combine_chunks()
        self.shares = self.senses["weight"].to_numpy()  # as the model itself weighs its senses

    def read(self, verbs: Sequence[str], columns: list[str], verbs_at_once: int) -> Iterator[pa.Table]:
        """Further columns of the senses."""
        for start in range(0, len(verbs), verbs_at_once):
            tables = read_senses(self._folder, self.inventory, verbs[start : start + verbs_at_once], columns)
            yield pa.concat_tables(tables).combine_chunks()

    def rows(self, verb: str) -> slice:
        return slice(self._starts[verb], self._starts[verb] + self.inventory.verbs[verb].rows)

    def rows_of_all(self, verbs: Sequence[str]) -> NDArray[np.intp]:
        return np.r_[tuple(map(self.rows, verbs))]

    def entries(self, lemmas: Collection[str]) -> dict[str, dict[str, Entry]]:
        """By lemma and word class. A word that is no target has one sense, if the model knows it at all."""
        found: dict[str, dict[str, Entry]] = {lemma: {} for lemma in lemmas}
        if self.inventory.words is not None:
            wanted = pa.array(found, pa.string())
            with self._folder.open_parquet(self.inventory.words) as parquet:
                for group in range(parquet.num_row_groups):
                    table = parquet.read_row_group(group)
                    table = table.filter(pc.is_in(pc.replace_substring_regex(table["word"], "_[A-Z]+$", ""), wanted))
                    words = zip(
                        table["word"].to_pylist(), table["count"].to_pylist(), to_matrix(table["vector"]), strict=True
                    )
                    for word, count, vector in words:
                        lemma, _, word_class = word.rpartition("_")
                        found[lemma][word_class] = Entry(vector[None], np.ones(1), count)
        for verb in found.keys() & self.inventory.verbs.keys():
            pos = self.inventory.pos
            count = found[verb][pos].frequency if pos in found[verb] else 0
            found[verb][pos] = Entry(self.vectors[self.rows(verb)], self.shares[self.rows(verb)], count)
        return found
