"""Senses that are known only by their members: those that another metric, such as the first release's, has found."""

from functools import lru_cache

import pyarrow.compute as pc

from polyspark.models.adaptive.inducing import spread_for
from polyspark.models.adaptive.metric import Metric
from polyspark.models.adaptive.reading import WindowReader
from polyspark.models.adaptive.rule import Rule
from polyspark.models.adaptive.window import WINDOW_COLUMNS
from polyspark.store.folder import RunFolder
from polyspark.store.records import Shard
from polyspark.store.senses import senses_by_members
from polyspark.store.shards import read_shards, to_matrix

_MOST_ENCODED = 100  # of a sense's members, which is plenty for its centre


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
