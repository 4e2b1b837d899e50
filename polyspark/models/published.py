"""The figures that the two papers print, to stand beside a run's."""

from pathlib import PurePosixPath
from typing import NamedTuple

# Soper and Koenig, Table 2: F1 at the gold k and at the best k.
PAPER_1 = {
    "random": (0.161, 0.204),
    "static": (0.433, 0.442),
    "decont": (0.191, 0.309),
    "aggr": (0.346, 0.398),
    "mpro": (0.687, 0.743),
}
# Köper and Schulte im Walde, Tables 1 to 4. Their baselines are in the row of `sgns`.
_COLUMNS = ["WordSim-353", "SimLex-999", "compositionality", "ab", "an", "auf", "all", "precision", "recall", "f1"]
_PAPER_2 = {
    "sgns": (0.65, 0.45, 0.26, 0.25, 0.26, 0.19, 0.11, 0.911, 0.660, 0.765),
    "np-mssg": (0.62, 0.42, 0.20, 0.12, 0.18, 0.15, 0.05, 0.901, 0.803, 0.849),
    "crp": (0.64, 0.46, 0.30, 0.24, 0.31, 0.27, 0.13, 0.890, 0.797, 0.841),
    "whispers": (0.64, 0.36, 0.32, 0.26, 0.30, 0.28, 0.11, 0.901, 0.812, 0.854),
    "hdp": (0.63, 0.45, 0.19, 0.24, 0.28, 0.25, 0.10, 0.908, 0.801, 0.851),
    "xmeans-nn": (0.64, 0.43, 0.19, 0.17, 0.25, 0.18, 0.09, 0.932, 0.837, 0.882),
    "xmeans-w10exp": (0.65, 0.44, 0.26, 0.17, 0.24, 0.20, 0.09, 0.919, 0.814, 0.863),
    "birch-nn": (0.63, 0.44, 0.28, 0.26, 0.30, 0.26, 0.12, 0.914, 0.816, 0.862),
    "birch-w10exp": (0.64, 0.45, 0.26, 0.26, 0.32, 0.25, 0.12, 0.911, 0.827, 0.867),
}
# From its section 5.
SENSES_PER_VERB = (
    dict.fromkeys(["np-mssg", "crp", "whispers"], "under 2")
    | dict.fromkeys(["xmeans-nn", "xmeans-w10exp", "birch-nn", "birch-w10exp"], "3.2 to 7.6")
    | {"hdp": "15.4"}
)


class Published(NamedTuple):
    """A figure that a paper prints."""

    value: float
    source: str  # names the paper's data, which need not be the run's


def published(model: str, task: str, gold: str, subset: str, metric: str, k_choice: str | None) -> Published | None:
    """Return the figure that a paper prints for one of a run's scores, if it has any."""
    if model in PAPER_1 and metric == "printed_f1":
        return Published(PAPER_1[model][k_choice != "gold"], "paper 1, Table 2: the BNC and SpA-Verb's 17 classes")
    if model in _PAPER_2 and (place := _place_in_paper_2(task, gold.lower(), subset, metric, k_choice)):
        column, table, data = place
        return Published(_PAPER_2[model][_COLUMNS.index(column)], f"paper 2, Table {table}: DECOW and {data}")
    return None


def _place_in_paper_2(
    task: str, gold: str, subset: str, metric: str, k_choice: str | None
) -> tuple[str, int, str] | None:
    """Return a score's column, table and data in paper 2. Only a gold file's name tells which set it is."""
    if (task, metric) == ("similarity", "spearman"):
        column = "SimLex-999" if "simlex" in gold else "WordSim-353" if "353" in gold or "wordsim" in gold else None
        return (column, 1, f"the German {column}") if column else None
    if (task, metric) == ("compositionality", "spearman"):
        return task, 2, "ratings of German particle verbs"
    if (metric, k_choice) == ("bcubed_f1", "gold"):
        particle = PurePosixPath(gold).stem if subset == "all" else subset
        if particle in ("ab", "an", "auf"):
            return particle, 3, f"classes of German verbs in {particle}-"
        return ("all", 3, "classes of German verbs in ab-, an- and auf-") if subset == "all" else None
    return (metric, 4, "sentences with German particle verbs") if task == "nonliteral" else None
