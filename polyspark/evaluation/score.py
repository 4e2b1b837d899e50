"""Scores a clustering from any source: `polyspark score`."""

from dataclasses import dataclass

from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.classes import read_classes
from polyspark.evaluation.metrics import Scores, chance, membership, scores
from polyspark.io.files import absolute


@dataclass(frozen=True)
class FileScores:
    scores: Scores
    chance: Scores
    verbs: int
    not_clustered: list[str]
    not_in_gold: list[str]


def score_files(clusters_file: str, gold_file: str) -> FileScores:
    """Only the verbs that both files hold are scored."""
    clusters, gold = read_classes(absolute(clusters_file)), read_classes(absolute(gold_file))
    clustered, known = set(clusters.verbs), set(gold.verbs)
    verbs = sorted(clustered & known)
    if not verbs:
        raise PolysparkError(f"{clusters_file} and {gold_file} have no verb in common")
    pair = membership(verbs, clusters.classes), membership(verbs, gold.classes)
    return FileScores(
        scores(*pair), chance(*pair, seed=0), len(verbs), sorted(known - clustered), sorted(clustered - known)
    )
