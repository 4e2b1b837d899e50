"""Trains a metric on sense-tagged uses, and calibrates it on words that it was not trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.config.settings import AdaptiveSettings, Config
from polyspark.encoding.checkpoint import Checkpoint
from polyspark.errors import PolysparkError
from polyspark.models.adaptive.cutting import spread_of
from polyspark.models.adaptive.inducing import find_senses
from polyspark.models.adaptive.metric import About, Calibration, weights_file
from polyspark.models.adaptive.projections import class_projection, numbered, sense_projection
from polyspark.models.adaptive.reading import WindowReader
from polyspark.models.adaptive.rule import Rule
from polyspark.models.base import Trained
from polyspark.progress import Progress
from polyspark.store.shards import to_matrix

_USES_AT_ONCE = 2000
_FOLDS = 3
_ENOUGH_USES = 15  # of a word, for its senses to be induced in a trial
_ENOUGH_WORDS = 6
_NOVEL_SHARE = 0.01  # of the uses that have their sense's usual meaning, so many are taken for novel


class _Trial(NamedTuple):
    """One word's senses, as they are induced from points."""

    points: Floats
    gold: Labels
    senses: Labels
    rule: Rule

    @property
    def agrees(self) -> NDArray[np.bool_]:
        """Whether each use has the gold sense that most uses of its induced sense have."""
        majorities = [np.bincount(self.gold[self.senses == sense]).argmax() for sense in range(self.senses.max() + 1)]
        return np.array(majorities)[self.senses] == self.gold


class Trainer:
    """Makes a metric for an encoder from uses as `Model.train` describes them."""

    def __init__(self, config: Config, checkpoint: Checkpoint, threads: int) -> None:
        top_third = tuple(range(round(checkpoint.depth * 2 / 3), checkpoint.depth + 1))
        self._reader = WindowReader.of(config, checkpoint, top_third, evens_out=False)
        self._most_senses = config.senses.most
        self._threads = threads

    def encode(self, uses: pa.Table, progress: Progress) -> pa.Table:
        """Return the uses with their `state`. Refuse, before that work, uses that are too few to train on."""
        _check_enough(uses.filter(uses["classes"].is_null()))
        advance = progress("Encoding", len(uses), "contexts")
        parts = []
        for start in range(0, len(uses), _USES_AT_ONCE):
            part = uses.slice(start, _USES_AT_ONCE)
            encoded, features = self._reader.read_windows(part, self._threads, with_substitutes=False)
            parts.append(part.filter(encoded).append_column("state", features["state"]))
            advance(len(part))
        return pa.concat_tables(parts)

    def fit(self, encoded: pa.Table, credit: str = "") -> Trained:
        """Return the weights for some encoded uses, with their scores on words that were left out in turn."""
        states = to_matrix(encoded["state"]).astype(np.float32)
        mean, deviation = states.mean(axis=0), np.maximum(states.std(axis=0), 1e-6)
        standard = (states - mean) / deviation
        words, gold = numbered(encoded["lemma"].to_pylist()), numbered(encoded["gold"].to_pylist())
        has_classes = encoded["classes"].is_valid().to_numpy()
        for_senses = np.flatnonzero(~has_classes)

        projections = {"senses": sense_projection(standard[for_senses], words[for_senses], gold[for_senses])}
        if has_classes.any():
            levels = zip(*encoded["classes"].drop_null().to_pylist(), strict=True)
            classings = [numbered(level) for level in levels]
            projections["classes"] = class_projection(
                standard[has_classes], words[has_classes], gold[has_classes], classings
            )
        # Scaled to about 1, where float16 is finest. Only directions count.
        arrays = {name: each / deviation[:, None] for name, each in projections.items()}
        arrays = {name: (each / each.std()).astype(np.float32) for name, each in arrays.items()} | {"mean": mean}

        # A run sees a word in one corpus, so a trial does too.
        samples = numbered(words, encoded["corpus"].to_pylist())[for_senses]
        held_out = _held_out_points(standard[for_senses], words[for_senses], gold[for_senses])
        groups = list(_large_groups(samples))
        spread = float(np.mean([spread_of(held_out[rows]) for rows in groups]))
        trials = [self._trial(held_out[rows], gold[for_senses][rows], spread) for rows in groups]
        plain = unit_length(states[for_senses] / np.hypot(mean, deviation))
        untrained = [self._trial(plain[rows], gold[for_senses][rows], spread_of(plain[rows])) for rows in groups]

        reader = self._reader
        about = About(
            encoder=reader.checkpoint.model.rpartition("/")[2],  # a folder's path is not the weights' business
            layers=reader.state_layers,
            language=reader.language,
            pos=reader.pos,
            spread=spread,
            calibration=_calibrate(trials),
            credit=credit,
        )
        content = weights_file(about, arrays)
        return Trained(content, len(encoded), len(set(words)), _mean_ari(trials), _mean_ari(untrained))

    def _trial(self, points: Floats, gold: Labels, spread: float) -> _Trial:
        return _Trial(points, numbered(gold), *find_senses(points, spread, AdaptiveSettings(), self._most_senses))


def _check_enough(uses: pa.Table) -> None:
    counts = uses.group_by(["lemma", "corpus"]).aggregate([("gold", "count"), ("gold", "count_distinct")])
    usable = counts.filter((pc.field("gold_count") >= _ENOUGH_USES) & (pc.field("gold_count_distinct") > 1))
    words = len(usable["lemma"].unique())
    if words < _ENOUGH_WORDS:
        raise PolysparkError(
            f"training needs {_ENOUGH_WORDS} or more words with two senses and {_ENOUGH_USES} tagged uses in one "
            f"corpus, and there are {words}"
        )


def _held_out_points(states: Floats, words: Labels, gold: Labels) -> Floats:
    """Return each use's point in a projection that was trained without its word."""
    folds = numbered(words) % _FOLDS
    points = np.zeros_like(states)
    for fold in range(_FOLDS):
        others = folds != fold
        projected = states[~others] @ sense_projection(states[others], words[others], gold[others])
        points[~others, : projected.shape[1]] = projected
    return unit_length(points[:, : projected.shape[1]])


def _large_groups(groups: Labels) -> Iterator[NDArray[np.intp]]:
    for group in np.flatnonzero(np.bincount(groups) >= _ENOUGH_USES):
        yield np.flatnonzero(groups == group)


def _calibrate(trials: list[_Trial]) -> Calibration:
    """Return the calibration that predicts whether a use agrees with its sense."""
    evidence = np.vstack([trial.rule.evidence(trial.points, trial.senses) for trial in trials])
    agrees = np.concatenate([trial.agrees for trial in trials])
    nearest = np.concatenate([trial.rule.distances(trial.points).min(axis=1) for trial in trials])
    # One use is counted both ways, so that there is something to fit even where all uses agree.
    fitted = LogisticRegression().fit(np.vstack([evidence, evidence[:1]]), np.append(agrees, ~agrees[0]))
    novel_distance = float(np.quantile(nearest[agrees], 1 - _NOVEL_SHARE))
    return Calibration(weights=fitted.coef_[0].tolist(), bias=fitted.intercept_[0], novel_distance=novel_distance)


def _mean_ari(trials: list[_Trial]) -> float:
    """Return the mean adjusted Rand index of the words that have several gold senses."""
    return float(np.mean([adjusted_rand_score(trial.gold, trial.senses) for trial in trials if trial.gold.any()]))
