"""The cut and the rule of `adaptive`, on planted points."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score

from polyspark.clustering.kmeans import unit_length
from polyspark.config.settings import AdaptiveSettings
from polyspark.models.adaptive.cutting import _fit, cosines_of, spread_of
from polyspark.models.adaptive.inducing import find_senses
from polyspark.models.adaptive.rule import Rule


def planted(sizes, seed=0, apart=0.75, width=128):
    """Points of one word: they share a direction, and each sense adds its own. Returns them shuffled, with the gold."""
    random = np.random.default_rng(seed)
    gold = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    word, senses, noise = (unit_length(random.normal(size=(rows, width))) for rows in (1, len(sizes), len(gold)))
    return unit_length(0.6 * word + apart * senses[gold] + 0.7 * noise).astype(np.float32), gold


def senses_of(points, **settings):
    return find_senses(points, 0.6, AdaptiveSettings(**settings), 20)[0]


@pytest.mark.parametrize("sizes", [[1], [5], [100], [1500], [50, 50], [70, 20, 10], [12] * 8, [90, 3]])
@pytest.mark.parametrize("seed", range(3))
def test_the_planted_number_of_senses_is_found(sizes, seed):
    points, gold = planted(sizes, seed)
    assert adjusted_rand_score(gold, senses_of(points)) == 1


@pytest.mark.parametrize("sizes", [[990, 10], [600, 390, 10], [2970, 30]])
def test_a_rare_sense_survives_in_a_large_sample(sizes):
    points, _ = planted(sizes)
    assert np.bincount(senses_of(points)).tolist() == sizes
    assert senses_of(points, least_share=0.03).max() == len(sizes) - 2


def test_close_groups_and_strays_make_no_sense():
    assert not senses_of(planted([50, 50], apart=0.25)[0]).any()
    assert not senses_of(planted([90, *[1] * 10])[0]).any()


def test_copies_of_one_use_are_one_sense():
    assert not senses_of(np.repeat(planted([1])[0], 30, axis=0)).any()


def test_the_fit_is_a_correlation_and_the_spread_a_mean_distance():
    points, gold = planted([20, 7, 3])
    cosines, pairs = cosines_of(points), np.triu_indices(30, 1)
    expected = np.corrcoef((gold[:, None] == gold)[pairs], cosines[pairs])[0, 1]
    assert _fit(cosines, gold) / cosines[pairs].std() == pytest.approx(expected)
    assert spread_of(points) == pytest.approx(1 - cosines[pairs].mean(), abs=1e-5)


def test_a_stored_rule_gives_back_any_division_of_its_members():
    points, gold = planted([20, 20])
    gold[:4] = 1 - gold[:4]
    rule = Rule.from_table(pa.table(Rule.of_members(points, gold, 0.6).columns()))
    assert rule.senses_of(points).tolist() == gold.tolist()
    assert len(rule.pinned) == 4
