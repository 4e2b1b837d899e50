"""Keeps the lemmas of a verb's substitutes with its senses. Finding them anew takes the tokenizer, and so seconds."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.models.adaptive.words import Lemmas
from polyspark.models.base import Earlier
from polyspark.store.shards import in_first_row

_STORED = pa.struct({"reader": pa.string(), "pieces": pa.list_(pa.int32()), "names": pa.list_(pa.string())})


def lemmas_for(pieces: NDArray[np.intp], lemmas: Lemmas) -> Lemmas:
    """Return the lemmas of only some pieces, which are in order."""
    return _numbered(pieces, lemmas.names[lemmas.numbers(pieces)])


def lemma_columns(lemmas: Lemmas | None, reader: str, rows: int) -> dict[str, pa.Array]:
    """Return the lemmas as they are stored with so many senses. `reader` names what made the pieces."""
    if lemmas is None:
        return {}
    names = lemmas.names[lemmas.of_pieces].tolist()
    stored = {"reader": reader, "pieces": lemmas.pieces.tolist(), "names": names}
    return {"lemmas": in_first_row(stored, _STORED, rows)}


def stored_lemmas(earlier: Earlier | None, pieces: NDArray[np.intp], reader: str) -> Lemmas | None:
    """Return the lemmas that were stored with some senses, if they are those of these very pieces."""
    if earlier is None or "lemmas" not in earlier.senses.column_names:
        return None
    stored = earlier.senses["lemmas"][0].as_py()
    if stored["reader"] != reader or stored["pieces"] != pieces.tolist():
        return None
    return _numbered(pieces, np.array(stored["names"], np.str_))


def _numbered(pieces: NDArray[np.intp], names: NDArray[np.str_]) -> Lemmas:
    distinct, numbers = np.unique(names, return_inverse=True)
    return Lemmas(distinct, pieces, numbers)
