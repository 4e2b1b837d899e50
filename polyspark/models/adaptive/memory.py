"""What is stored with a verb's senses so that the next update or edit can go on from them."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from polyspark.clustering.gram import Floats
from polyspark.models.base import Earlier


class _Stored(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Part(_Stored):
    """A region of a sense. An induced sense has one; a merge or a moved line adds another."""

    sense: int  # its number; negative until it is first published
    centre: bytes = b""  # it outlasts the members, so that their return finds the sense. Without one it draws no use.
    was_opened: bool = False  # by an update, so that undoing an earlier edit leaves it


class State(_Stored):
    """A verb's senses at one time."""

    parts: dict[int, Part] = {}
    members: dict[int, int] = {}  # each context's part, also of some that have left the sample; the latest last
    sample: str = ""  # a fingerprint of the contexts that the centres were computed from
    recent: list[int] = []  # the contexts that came last, which may yet leave for a new sense
    searched: int = 0  # the size of the sample when it was last searched whole for senses
    # What the user has done:
    taught: dict[str, int] = {}  # the part of each moved line and seed, by its key
    labels: dict[int, str] = {}
    labelled_as: dict[int, str | None] = {}  # the id by which the user knew each labelled sense
    shaped: list[int] = []  # the senses whose extent the user has set
    dropped: list[int] = []
    problems: dict[str, str] = {}  # by the edit's id


class Step(_Stored):
    """An edit that has been applied, and what undoing it returns to."""

    edit: str
    before: State


class Memory(_Stored):
    """A verb's senses, and how they came about."""

    choices: str  # a fingerprint of the user's settings; under others the verb is induced afresh
    metric: str  # names the encoder and the metric that the centres and points are in
    state: State
    steps: list[Step] = []
    points: dict[str, bytes] = {}  # of the examples in its edits, by their keys; empty if one cannot be encoded
    serial: int = 0  # how many parts and senses have been made

    @property
    def states(self) -> list[State]:
        """The present state and all earlier ones."""
        return [self.state, *(step.before for step in self.steps)]


def recall(earlier: Earlier | None, metric: str) -> Memory | None:
    """Return the memory that was stored with some senses, without whatever is in another metric."""
    if earlier is None or "memory" not in earlier.senses.column_names:
        return None
    memory = Memory.model_validate_json(earlier.senses["memory"][0].as_py())
    if memory.metric != metric:
        memory.metric, memory.points = metric, {}
        for state in memory.states:
            state.sample = ""
            for part in state.parts.values():
                part.centre = b""
    return memory


def packed(point: Floats) -> bytes:
    """Return a point as it is stored."""
    return point.astype(np.float32).tobytes()


def unpacked(content: bytes) -> Floats:
    """Return a stored point."""
    return np.frombuffer(content, np.float32)
