import shutil

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances

from polyspark import PolysparkError, open_run
from polyspark.classes.map import lay_out
from polyspark.classes.neighbours import find_neighbours
from polyspark.report.profile import Detail, profile_of
from polyspark.store.garbage import collect_garbage

from running import run


@pytest.fixture(scope="module")
def planted():
    """Vectors with a large common part, as an encoder's have; their classes; their verbs."""
    random = np.random.default_rng(0)
    classes = random.integers(15, size=1500)
    vectors = 3 + random.standard_normal((15, 40))[classes] + 0.7 * random.standard_normal((1500, 40))
    return (vectors * random.uniform(1, 5, (1500, 1))).astype(np.float32), classes, np.arange(1500) // 5


@pytest.mark.parametrize(("most_exact", "least", "most"), [(1500, 0.999, 1), (1499, 0.9, 0.998)])
def test_neighbours_against_all_pairs(monkeypatch, planted, most_exact, least, most):
    for name, value in {"_MOST_EXACT": most_exact, "_CELL": 20, "_PROBES": 4, "_AT_ONCE": 400}.items():
        monkeypatch.setattr(f"polyspark.classes.neighbours.{name}", value)
    vectors, _, verbs = planted
    cosines = np.where(verbs[:, None] == verbs, -2, cosine_similarity(vectors))
    found = find_neighbours(vectors, verbs, seed=0)
    assert found.exact == (most_exact == len(vectors))
    np.testing.assert_allclose(found.cosines, np.take_along_axis(cosines, found.rows, 1), atol=1e-5)
    assert (np.diff(found.cosines) <= 0).all() and np.diff(np.sort(found.rows)).all()
    assert least <= (np.argsort(-cosines)[:, :8, None] == found.rows[:, None]).any(axis=2).mean() <= most


def test_the_map_keeps_classes_together(planted):
    vectors, classes, verbs = planted
    places = lay_out(vectors, find_neighbours(vectors, verbs, 0).rows, 0)
    beside = np.argsort(euclidean_distances(places))[:, 1]
    assert np.mean(classes[beside] == classes) > 0.95


@pytest.mark.parametrize("shape", [(1, 4), (3, 1), (3, 4)])
def test_few_senses_and_vectors_of_zeros(shape):
    vectors = np.zeros(shape, np.float32)
    found = find_neighbours(vectors, np.arange(len(vectors)), 0)
    assert ((found.rows >= 0).sum(axis=1) == len(vectors) - 1).all()
    assert np.isfinite(lay_out(vectors, found.rows, 0)).all()


def test_nearest_is_exact(tiny_demo):
    senses = tiny_demo.senses("mpro", 1).to_pydict()
    cosines = cosine_similarity(senses["vector"])[senses["sense_id"].index("grill#2")]
    ranked = [row for row in np.argsort(-cosines) if senses["lemma"][row] != "grill"]
    found = tiny_demo.nearest("Grill#2", 10_000, layer=1).to_pydict()
    assert found == {
        "lemma": [senses["lemma"][row] for row in ranked],
        "sense_id": [senses["sense_id"][row] for row in ranked],
        "cosine": pytest.approx(cosines[ranked]),
    }
    assert len(tiny_demo.nearest("grill#1", model="aggr")) == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["gril#1"], "did you mean 'grill'"), (["grill"], "are grill#1, grill#2"), (["grill#1", -1], "not -1")],
)
def test_nearest_of_what_is_no_sense(tiny_demo, arguments, message):
    with pytest.raises(PolysparkError, match=message):
        tiny_demo.nearest(*arguments)


def test_stored_neighbours_span_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr("polyspark.store.layouts._VERBS_PER_GROUP", 2)
    stored = run(tmp_path / "run", targets={"words": ["ask", "bake", "fry", "grill", "jump"]})
    for lemma in stored.sample.verbs:
        sense = profile_of(stored, lemma, None, None, Detail(lines=0))["senses"][-1]
        assert list(sense["nearest"]) == stored.nearest(sense["sense_id"], 8)["sense_id"].to_pylist()


def test_gc_removes_only_unneeded_layouts(tmp_path, tiny_demo):
    copy = open_run(shutil.copytree(tiny_demo.folder.location, tmp_path / "run"))
    copy.folder.write_table("layouts", copy.counts())
    collect_garbage(copy.folder)
    left = {f"layouts/{name}" for name in copy.folder.names("layouts")}
    assert left == {each.layout for each in copy.evaluation.classings}
