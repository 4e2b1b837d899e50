"""One sense's nearest senses of other verbs, by an exact search that holds one verb's vectors at a time."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyspark.errors import PolysparkError, did_you_mean
from polyspark.languages.lemmas import normal_form
from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory
from polyspark.store.senses import read_senses, sense_id
from polyspark.store.shards import read_shards, to_matrix

_NEAREST = pa.schema({"lemma": pa.string(), "sense_id": pa.string(), "cosine": pa.float64()})


def nearest_senses(folder: RunFolder, inventory: Inventory, wanted: str, n: int) -> pa.Table:
    """Return the n senses of other verbs that have the largest cosine with the sense whose id is `wanted`."""
    if n < 0:
        raise PolysparkError(f"n must be 0 or more, not {n}")
    wanted = normal_form(wanted)
    lemma = wanted.rpartition("#")[0] or wanted
    query = _vector_of(folder, inventory, lemma, wanted)

    others = {verb: shard for verb, shard in inventory.verbs.items() if verb != lemma}
    by_verb = [np.empty(0)]
    for table in read_shards(folder, others.values(), ["vector"]):
        vectors = to_matrix(table["vector"]).astype(np.float64)
        lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(query)
        by_verb.append(vectors @ query / np.maximum(lengths, 1e-30))
    cosines = np.concatenate(by_verb)
    senses = [(verb, number) for verb in others for number in inventory.numbers[verb]]
    rows = [
        {"lemma": senses[row][0], "sense_id": sense_id(*senses[row]), "cosine": cosines[row]}
        for row in np.argsort(-cosines, kind="stable")[:n]
    ]
    return pa.Table.from_pylist(rows, _NEAREST)


def _vector_of(folder: RunFolder, inventory: Inventory, lemma: str, wanted: str) -> NDArray[np.float64]:
    """Return the vector of one of a verb's senses. Refuse a verb or an id that the inventory lacks."""
    if lemma not in inventory.verbs:
        raise PolysparkError(f"{inventory.model} has no senses of {lemma!r}{did_you_mean(lemma, inventory.verbs)}")
    [senses] = read_senses(folder, inventory, [lemma], ["vector"])
    ids = senses["sense_id"].to_pylist()
    if wanted not in ids:
        raise PolysparkError(f"{inventory.model} has no sense {wanted!r}; those of {lemma} are {', '.join(ids)}")
    return to_matrix(senses["vector"])[ids.index(wanted)].astype(np.float64)
