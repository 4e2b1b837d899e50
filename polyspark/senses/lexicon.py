"""One model's senses and word vectors, which is all that evaluation knows of a model."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.clustering.centres import Vectors
from polyspark.clustering.kmeans import unit_length
from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory
from polyspark.store.senses import read_senses
from polyspark.store.shards import to_matrix


class Entry(NamedTuple):
    """The senses of one word."""

    vectors: Vectors  # a row a sense
    shares: NDArray[np.float64]
    frequency: int = 0  # in the corpus, where the model knows it


def similarities(a: Entry, b: Entry) -> tuple[float, float, float]:
    """Return the cosine of two words' mean vectors, and the largest and the mean cosine of their senses."""
    cosines = unit_length(a.vectors) @ unit_length(b.vectors).T
    mean_a, mean_b = (unit_length((each.shares @ each.vectors).astype(np.float32)) for each in (a, b))
    return float(mean_a @ mean_b), float(cosines.max()), float(cosines.mean())


class Lexicon:
    """All the sense vectors of one inventory in one matrix, a verb's senses together, with their ids and weights."""

    def __init__(self, folder: RunFolder, inventory: Inventory) -> None:
        self._folder, self.inventory = folder, inventory
        starts = accumulate((shard.rows for shard in inventory.verbs.values()), initial=0)
        self._starts = dict(zip(inventory.verbs, starts, strict=False))
        # The vectors go straight into one matrix, as they can be gigabytes.
        names: list[pa.Table] = []
        tables = read_senses(folder, inventory, list(inventory.verbs), ["weight", "vector"])
        for lemma, table in zip(inventory.verbs, tables, strict=True):
            if not names:
                self.vectors = np.empty((inventory.size, table["vector"].type.list_size), np.float32)
            self.vectors[self.rows(lemma)] = to_matrix(table["vector"])
            names.append(table.drop_columns("vector"))
        self.senses = pa.concat_tables(names).combine_chunks()
        self.shares = self.senses["weight"].to_numpy()  # as the model itself weighs its senses

    def read(self, verbs: Sequence[str], columns: list[str], verbs_at_once: int) -> Iterator[pa.Table]:
        """Yield further columns of some verbs' senses, for so many verbs at a time."""
        for start in range(0, len(verbs), verbs_at_once):
            tables = read_senses(self._folder, self.inventory, verbs[start : start + verbs_at_once], columns)
            yield pa.concat_tables(tables).combine_chunks()

    def rows(self, verb: str) -> slice:
        """Return the rows of a verb's senses."""
        return slice(self._starts[verb], self._starts[verb] + self.inventory.verbs[verb].rows)

    def rows_of_all(self, verbs: Sequence[str]) -> NDArray[np.intp]:
        """Return the rows of several verbs' senses, in their order."""
        return np.r_[tuple(map(self.rows, verbs))]

    def entries(self, lemmas: Collection[str]) -> dict[str, dict[str, Entry]]:
        """Return the senses of some words, by lemma and word class. One that is no target has at most one sense."""
        found: dict[str, dict[str, Entry]] = {lemma: {} for lemma in lemmas}
        for lemma, word_class, entry in self._plain_words(lemmas):
            found[lemma][word_class] = entry
        pos = self.inventory.pos
        for verb in found.keys() & self.inventory.verbs.keys():
            count = found[verb][pos].frequency if pos in found[verb] else 0
            found[verb][pos] = Entry(self.vectors[self.rows(verb)], self.shares[self.rows(verb)], count)
        return found

    def _plain_words(self, lemmas: Collection[str]) -> Iterator[tuple[str, str, Entry]]:
        """Yield the lemma, word class and single vector of each such word in the model's vocabulary, if it has one."""
        if self.inventory.words is None:
            return
        wanted = pa.array(set(lemmas), pa.string())
        with self._folder.open_parquet(self.inventory.words) as parquet:
            for group in range(parquet.num_row_groups):
                table = parquet.read_row_group(group)
                table = table.filter(pc.is_in(pc.replace_substring_regex(table["word"], "_[A-Z]+$", ""), wanted))
                words, counts = table["word"].to_pylist(), table["count"].to_pylist()
                for word, count, vector in zip(words, counts, to_matrix(table["vector"]), strict=True):
                    lemma, _, word_class = word.rpartition("_")
                    yield lemma, word_class, Entry(vector[None], np.ones(1), count)
