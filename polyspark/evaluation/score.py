"""Scores a clustering from any source: `polyspark score`."""

from dataclasses import dataclass

from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.classes import read_classes
from polyspark.evaluation.metrics import Scores, chance, membership, scores
from polyspark.io.files import absolute


@dataclass(frozen=True)
class FileScores:
    """The scores of a clustering in a file, with the verbs that only one of the two files holds."""

    scores: Scores
    chance: Scores
    verbs: int
    not_clustered: list[str]
    not_in_gold: list[str]


def score_files(clusters_file: str, gold_file: str) -> FileScores:
    """Score a file of clusters against a file of gold classes, on the verbs that both hold."""
    clusters, gold = read_classes(absolute(clusters_file)), read_classes(absolute(gold_file))
    clustered, known = set(clusters.words), set(gold.words)
    verbs = sorted(clustered & known)
    if not verbs:
        raise PolysparkError(f"{clusters_file} and {gold_file} have no verb in common")
    ours, truth = membership(verbs, clusters.classes), membership(verbs, gold.classes)
    return FileScores(
        scores=scores(ours, truth),
        chance=chance(ours, truth, seed=0),
        verbs=len(verbs),
        not_clustered=sorted(known - clustered),
        not_in_gold=sorted(clustered - known),
    )
