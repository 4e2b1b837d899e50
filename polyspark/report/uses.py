"""One verb's sampled contexts, as word forms, corpora and concordance lines."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.run import Run
from polyspark.senses.concordance import cut_texts
from polyspark.store.shards import read_shards

_LINE = ["text", "start", "end", "particle_start", "particle_end", "corpus", "document"]
_SIDE = 70  # characters on each side of the verb, and between it and its particle


class Line(TypedDict):
    """A side is one piece of text, or three, of which the second is the verb's separated particle."""

    left: list[str]
    word: str
    right: list[str]
    corpus: str
    document: str


class Feature(NamedTuple):
    """Something that each context has one value of."""

    values: list[str]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, column: pa.Array) -> "Feature":
        encoded = column.dictionary_encode()
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())

    def tally(self, rows: NDArray[np.intp], groups: NDArray[np.intp], size: int) -> list[dict[str, int]]:
        """For each of `size` groups, how many of its rows have each value, the commonest first."""
        cells, counts = np.unique(groups * len(self.values) + self.codes[rows], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        tallies: list[dict[str, int]] = [{} for _ in range(size)]
        for cell, count in zip(cells[order].tolist(), counts[order].tolist(), strict=True):
            group, code = divmod(cell, len(self.values))
            tallies[group][self.values[code]] = count
        return tallies


class Uses:
    def __init__(self, lemma: str, contexts: pa.Table) -> None:
        self.lemma, self._contexts = lemma, contexts.combine_chunks().to_batches()[0]
        self.ids = self._contexts["context_id"].to_numpy()  # ascending
        self.forms, self.corpora = Feature.of(_forms(self._contexts)), Feature.of(self._contexts["corpus"])

    def lines(self, rows: NDArray[np.intp]) -> list[Line]:
        chosen = self._contexts.take(rows)
        return list(map(_line, *(chosen[name].to_pylist() for name in _LINE)))


def read_uses(run: Run, lemmas: Sequence[str]) -> list[Uses]:
    verbs = run.sample.verbs

    def read(lemma: str) -> Uses:
        return Uses(lemma, *read_shards(run.folder, [verbs[lemma].shard], ["context_id", *_LINE]))

    return run.folder.map(read, lemmas)


def _forms(contexts: pa.RecordBatch) -> pa.Array:
    """In lower case; a verb in two parts is `fängt … an`."""
    texts, particles = contexts["text"], contexts["particle_start"]
    _, forms, _ = cut_texts(texts, contexts["start"], contexts["end"])
    if particles.null_count < len(contexts):
        _, apart, _ = cut_texts(texts, particles.fill_null(0), contexts["particle_end"].fill_null(0))
        forms = pc.if_else(particles.is_valid(), pc.binary_join_element_wise(forms, apart, " … "), forms)
    return pc.utf8_lower(forms)


def _line(
    text: str, start: int, end: int, particle_start: int | None, particle_end: int, corpus: str, document: str
) -> Line:
    if particle_start is None:
        left, right = [_before(text[:start])], [_after(text[end:])]
    elif particle_start < start:
        left = [_before(text[:particle_start]), text[particle_start:particle_end], _between(text[particle_end:start])]
        right = [_after(text[end:])]
    else:
        left = [_before(text[:start])]
        right = [_between(text[end:particle_start]), text[particle_start:particle_end], _after(text[particle_end:])]
    return {"left": left, "word": text[start:end], "right": right, "corpus": corpus, "document": document}


def _before(text: str, most: int = _SIDE) -> str:
    """Cut at a space, where there is one."""
    return text if len(text) <= most else "…" + text[max(text.find(" ", -most), len(text) - most) :]


def _after(text: str, most: int = _SIDE) -> str:
    return text if len(text) <= most else text[: text.rfind(" ", 1, most) + 1 or most] + "…"


def _between(text: str) -> str:
    return text if len(text) <= _SIDE else _after(text, _SIDE // 2) + _before(text, _SIDE // 2)[1:]
