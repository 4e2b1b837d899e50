import subprocess
import sys
from ctypes.util import find_library

import numpy as np
import pytest
import torch
from sklearn import cluster, datasets, metrics

from polyspark.clustering import gpu_kmeans as verb_kmeans
from polyspark.clustering import kmeans
from polyspark.clustering.gpu_kmeans import cluster_verb
from polyspark.clustering.gpu_products import Products
from polyspark.clustering.gram import exact_gram
from polyspark.clustering.kmeans import KMeans


def blobs(n, spread, seed=0):
    points, labels = datasets.make_blobs(n, 40, centers=6, cluster_std=spread, random_state=seed)
    return points.astype(np.float32), labels


def inertia(points, labels):
    return sum(((points[labels == c] - points[labels == c].mean(0)) ** 2).sum() for c in set(labels))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_finds_planted_clusters_at_any_scale(scale):
    points, planted = blobs(300, 1)
    assert metrics.adjusted_rand_score(KMeans((points + 500) * np.float32(scale)).fit(6, 0, 10), planted) == 1


def test_is_as_good_as_scikit_learn_and_converged():
    ratios = []
    for seed in range(10):
        points, _ = blobs(200, 12, seed)
        labels = KMeans(points).fit(9, seed, 10)
        centres = [points[labels == c].mean(0) for c in range(9)]
        assert (metrics.pairwise_distances_argmin(points, centres) == labels).all()
        assert (np.diff(np.bincount(labels)) <= 0).all()
        ratios.append(inertia(points, labels) / cluster.KMeans(9, n_init=10, random_state=seed).fit(points).inertia_)
    assert np.mean(ratios) < 1.005


@pytest.mark.parametrize(("distinct", "copies"), [(1, 1), (1, 9), (3, 4), (7, 1)])
def test_never_more_clusters_than_distinct_points(distinct, copies):
    points = np.tile(blobs(7, 1)[0][:distinct], (copies, 1))
    assert np.bincount(KMeans(points).fit(59, 0, 10)).tolist() == [copies] * distinct


def test_many_points_need_no_square_matrix(monkeypatch):
    monkeypatch.setattr(kmeans, "MOST_POINTS", 100)
    points, planted = blobs(3000, 1)
    assert metrics.adjusted_rand_score(KMeans(points).fit(6, 0, 3), planted) == 1


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    """torch on the CPU stands in for a GPU."""
    monkeypatch.setattr(verb_kmeans, "_gpu", lambda: request.param)
    return request.param


def noise(n, width=64):
    points = np.random.default_rng(0).standard_normal((n, width), np.float32)
    points[:, 3] -= 9  # BERT has such dimensions
    return points


def test_the_gram_matrix_is_the_same_to_the_last_bit_on_any_device(device):
    points = noise(1100, 768)
    assert np.array_equal(Products(points, 2**20, device).gram, exact_gram(points))


@pytest.mark.parametrize(("distinct", "k", "most_rounds"), [(1200, 6, 300), (1200, 59, 300), (1200, 6, 3), (4, 6, 300)])
def test_a_verb_has_the_same_clusters_on_any_device(device, monkeypatch, distinct, k, most_rounds):
    points, sums, calls = np.tile(noise(distinct), (1200 // distinct, 1)), Products.sums, []
    monkeypatch.setattr(kmeans, "_MOST_ROUNDS", most_rounds)
    monkeypatch.setattr(Products, "sums", lambda *arguments: calls.append(1) or sums(*arguments))
    alone = cluster_verb(points, k, 0, 10, use_gpu=False)
    assert not calls
    assert np.array_equal(cluster_verb(points, k, 0, 10, use_gpu=True), alone)
    assert len(calls) > (distinct > k)


def test_a_full_gpu_leaves_the_work_to_the_cpu(device, monkeypatch):
    def full(*arguments):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Products, "sums", full)
    assert np.array_equal(*(cluster_verb(noise(1000), 5, 0, 2, use_gpu=use) for use in (True, False)))


@pytest.mark.skipif(bool(find_library("cuda")), reason="there is a GPU driver")
def test_clustering_without_a_gpu_needs_no_torch():
    script = (
        "import sys, numpy; from polyspark.clustering.gpu_kmeans import cluster_verb; "
        "cluster_verb(numpy.eye(1000, 9, dtype='f4'), 2, 0, 1, use_gpu=True); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
