"""Senses that are known only by their members: those that another metric, such as the first release's, has found."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.clustering.kmeans import Labels
from polyspark.models.adaptive.inducing import spread_for
from polyspark.models.adaptive.metric import Metric
from polyspark.models.adaptive.reading import WindowReader
from polyspark.models.adaptive.rule import Rule
from polyspark.models.adaptive.window import WINDOW_COLUMNS
from polyspark.store.folder import RunFolder
from polyspark.store.records import Shard
from polyspark.store.shards import read_shards, to_matrix

_MOST_ENCODED = 100  # of a sense's members, which is plenty for its centre


def senses_by_members(members: pa.ChunkedArray, ids: NDArray[np.int64]) -> Labels:
    """Return the sense whose members hold each of the contexts, or -1."""
    places = pc.index_in(pa.array(ids), pc.list_flatten(members))
    return pc.list_parent_indices(members.combine_chunks()).take(places).fill_null(-1).to_numpy().copy()


@lru_cache(maxsize=2048)
def rule_from_members(
    reader: WindowReader, metric: Metric, folder: RunFolder, senses: Shard, contexts: Shard, threads: int
) -> Rule:
    """Return a rule for a verb's stored senses, by encoding their members."""
    [stored] = read_shards(folder, [senses], ["context_ids"])
    [sample] = read_shards(folder, [contexts], ["context_id", *WINDOW_COLUMNS])
    labels = senses_by_members(pc.list_slice(stored["context_ids"], 0, _MOST_ENCODED), sample["context_id"].to_numpy())
    encoded, features = reader.read_windows(sample.filter(labels >= 0), threads, with_substitutes=False)
    points = metric.points(to_matrix(features["state"]))
    return Rule.of_members(points, labels[labels >= 0][encoded], spread_for(metric, points))
