"""The metric in which uses are compared: trained weights for an encoder, or else its plain vectors."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from polyspark.clustering.gram import Floats
from polyspark.clustering.kmeans import unit_length
from polyspark.encoding.checkpoint import Checkpoint
from polyspark.errors import PolysparkError
from polyspark.io.files import open_bytes, stat
from polyspark.store.fingerprint import fingerprint

_SHIPPED = Path(__file__).with_name("weights")
_MOST_BYTES = 64 << 20
_ABOUT = "polyspark"  # the key in the file's metadata


class Calibration(BaseModel, frozen=True):
    """What turns a use's distances from the senses into a confidence, and into the verdict that it is novel."""

    weights: tuple[float, float, float, float]  # of a logistic regression on `Rule.evidence`
    bias: float
    novel_distance: float  # in units of the spread


class About(BaseModel, frozen=True):
    """What a file of weights says of itself."""

    encoder: str
    layers: tuple[int, ...]  # whose mean the weights apply to
    language: str
    pos: str  # of the words that it was trained on
    spread: float  # the usual distance between two uses of a word
    calibration: Calibration
    credit: str = ""


@dataclass(frozen=True)
class Metric:
    """A map from the encoder's states to points of length 1, whose cosines tell whether two uses have one sense.

    Two metrics are equal if their keys are.
    """

    key: str  # a fingerprint of all the rest
    layers: tuple[int, ...] = field(compare=False)
    about: About | None = field(default=None, compare=False)  # None if it is untrained
    # `mean` is taken from a state, which `senses` then projects. `classes` is a projection for classes of senses.
    arrays: dict[str, Floats] = field(default_factory=dict, compare=False)

    @classmethod
    def untrained(cls, depth: int) -> Metric:
        """Return the metric for any encoder: the cosine of the mean of its last two layers."""
        return cls("untrained", (depth - 1, depth))

    @classmethod
    def from_bytes(cls, content: bytes) -> Metric:
        """Return the metric in a safetensors file."""
        arrays = {name: array.astype(np.float32) for name, array in safetensors.numpy.load(content).items()}
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        about = About.model_validate_json(header["__metadata__"][_ABOUT])
        if any(len(arrays[name]) != len(arrays["mean"]) for name in ("senses", *arrays)):
            raise ValueError("its arrays do not fit together")
        return cls(fingerprint(content), about.layers, about, arrays)

    @property
    def calibration(self) -> Calibration:
        """Its own calibration. An untrained metric borrows that of English, whose evidence has no unit."""
        about = self.about or read_metric(str(_SHIPPED / "en-bert-base-uncased.safetensors")).about
        assert about is not None
        return about.calibration

    def points(self, states: NDArray[np.floating]) -> Floats:
        """Return a point for each state."""
        return unit_length(self._project(states, "senses"))

    def class_vectors(self, states: NDArray[np.floating], pos: str) -> Floats:
        """Return the states as they are compared across words. Classes carry over to no other part of speech."""
        has_classes = self.about is not None and self.about.pos == pos and "classes" in self.arrays
        return self._project(states, "classes") if has_classes else states.astype(np.float32)

    def _project(self, states: NDArray[np.floating], name: str) -> Floats:
        if not self.arrays:
            return states.astype(np.float32)
        if states.shape[1] != len(self.arrays["mean"]):
            raise PolysparkError("adaptive.weights: they were trained for an encoder of another width")
        return (states.astype(np.float32) - self.arrays["mean"]) @ self.arrays[name]


def weights_file(about: About, arrays: dict[str, Floats]) -> bytes:
    """Return the safetensors file of a trained metric."""
    halves = {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}
    return safetensors.numpy.save(halves, {_ABOUT: about.model_dump_json()})


def find_metric(weights: str | None, checkpoint: Checkpoint, language: str) -> Metric:
    """Return the metric in the file `weights`, or else the package's for this encoder, or else an untrained one."""
    if weights is None:
        shipped = _SHIPPED / f"{language}-{_short_name(checkpoint.model)}.safetensors"
        metric = read_metric(str(shipped)) if shipped.is_file() else None
        return metric if metric and max(metric.layers) == checkpoint.depth else Metric.untrained(checkpoint.depth)
    metric = read_metric(weights)
    assert metric.about is not None
    if _short_name(metric.about.encoder) != _short_name(checkpoint.model) or max(metric.layers) > checkpoint.depth:
        raise PolysparkError(
            f"adaptive.weights: {weights} is for the encoder {metric.about.encoder}, not for {checkpoint.model}"
        )
    return metric


def _short_name(encoder: str) -> str:
    """Return an encoder's name without its publisher or folder, so that a copy on disk gets the same weights."""
    return PurePosixPath(encoder).name.lower()


def read_metric(location: str) -> Metric:
    """Return the metric in a file. A process reads it again only when the file has changed."""
    info = stat(location)
    return _read(location, info.size, info.mtime_ns)


@lru_cache(maxsize=4)
def _read(location: str, size: int | None, time: int | None) -> Metric:
    with open_bytes(location) as stream:
        content = stream.read(_MOST_BYTES)
    try:
        return Metric.from_bytes(content)
    except (SafetensorError, ValidationError, ValueError, KeyError, TypeError) as error:
        raise PolysparkError(f"adaptive.weights: {location} is no file that `polyspark train` has written") from error
