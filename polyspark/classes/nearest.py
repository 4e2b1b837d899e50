"""One sense's nearest senses of other verbs, by an exact search that holds one verb's vectors at a time."""

import numpy as np
import pyarrow as pa

from polyspark.errors import PolysparkError, did_you_mean
from polyspark.languages.lemmas import normal_form
from polyspark.store.folder import RunFolder
from polyspark.store.records import Inventory
from polyspark.store.senses import read_senses, sense_id
from polyspark.store.shards import read_shards, to_matrix

_NEAREST = pa.schema({"lemma": pa.string(), "sense_id": pa.string(), "cosine": pa.float64()})


def nearest_senses(folder: RunFolder, inventory: Inventory, wanted: str, n: int) -> pa.Table:
    if n < 0:
        raise PolysparkError(f"n must be 0 or more, not {n}")
    wanted = normal_form(wanted)
    lemma = wanted.rpartition("#")[0] or wanted
    if lemma not in inventory.verbs:
        raise PolysparkError(f"{inventory.model} has no senses of {lemma!r}{did_you_mean(lemma, inventory.verbs)}")
    [own] = read_senses(folder, inventory, [lemma], ["vector"])
    ids = own["sense_id"].to_pylist()
    if wanted not in ids:
        raise PolysparkError(f"{inventory.model} has no sense {wanted!r}; those of {lemma} are {', '.join(ids)}")
    query = to_matrix(own["vector"])[ids.index(wanted)].astype(np.float64)

    others = {name: shard for name, shard in inventory.verbs.items() if name != lemma}
    parts = [np.empty(0)]
    for table in read_shards(folder, others.values(), ["vector"]):
        vectors = to_matrix(table["vector"]).astype(np.float64)
        parts.append(vectors @ query / np.maximum(np.linalg.norm(vectors, axis=1) * np.linalg.norm(query), 1e-30))
    cosines = np.concatenate(parts)
    senses = [(name, number) for name in others for number in inventory.numbers[name]]
    rows = [
        {"lemma": senses[row][0], "sense_id": sense_id(*senses[row]), "cosine": cosines[row]}
        for row in np.argsort(-cosines, kind="stable")[:n]
    ]
    return pa.Table.from_pylist(rows, _NEAREST)
