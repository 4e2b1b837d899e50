"""The JSON records of a stored run. A change here is a change of the stored format."""

from typing import Any

from pydantic import BaseModel

from polyspark.corpus.german import ComplexVerb
from polyspark.skipped import Skipped
from polyspark.store.shards import Shard

MANIFEST, REPORT = "manifest.json", "report.html"


class VerbSample(BaseModel):
    key: str  # of the context ids, which is all that token vectors depend on
    shard: Shard
    forms: list[str]  # in the sample, in the normal form of a lemma


class SampleRecord(BaseModel):
    counts: dict[str, int]  # every target, also those that never occur
    verbs: dict[str, VerbSample]  # those that do, in order
    complex_verbs: dict[str, ComplexVerb]
    files: int
    sentences: int
    tokens: int
    skipped: Skipped
    pools: list[str]


class Inventory(BaseModel):
    """The senses of one model at one layer."""

    model: str
    layer: int | None  # None for a model that uses no encoder
    pos: str = "VERB"  # of the targets
    verbs: dict[str, Shard]
    numbers: dict[str, list[int]] = {}  # of each verb's senses, row by row: 3 stands for the id `verb#3`
    words: str | None = None  # a skip-gram model's vectors for its whole vocabulary

    @property
    def described_by(self) -> list[str]:
        """The columns that say in words what a sense means."""
        return ["substitutes"] if self.model == "adaptive" else []


class Update(BaseModel):
    """How the senses differ from those published before."""

    made: str
    changes: str
    appeared: int
    vanished: int
    shifted: int


class InductionRecord(BaseModel):
    key: str  # of the sample and the settings; the sense ids also depend on what was published before
    encoder: str | None
    vectors: dict[int, dict[str, Shard]]
    substitutes: dict[str, Shard]  # what `adaptive` read
    inventories: list[Inventory]
    index: str | None  # for skip-gram models: the name of its record, and the folder of each training
    trainings: dict[str, str]
    lineages: str
    updates: list[Update]  # the oldest first
    skipped: Skipped
    notes: Skipped  # handled by a rule, not left out


class Classing(BaseModel):
    model: str
    layer: int | None
    file: str
    layout: str  # each sense's neighbours and its place on the map
    exact: bool  # whether the neighbours come from comparing all pairs


class Coverage(BaseModel):
    model: str
    layer: int | None
    gold: str
    missing: list[str]


class EvaluationRecord(BaseModel):
    classings: list[Classing]
    coverage: list[Coverage]
    metrics: str
    sweep: str
    comparisons: str
    sense_figures: str
    gold_classes: dict[str, dict[str, list[str]]]  # the verbs, by gold set and class
    skipped: Skipped

    def classing_of(self, inventory: Inventory) -> Classing | None:
        """None for a baseline that the run's `models` does not list."""
        variant = inventory.model, inventory.layer
        return next((each for each in self.classings if (each.model, each.layer) == variant), None)


class Counters(BaseModel):
    """What one command did; all zero if nothing was out of date."""

    files_scanned: int = 0
    contexts_encoded: int = 0
    verbs_clustered: int = 0
    models_trained: int = 0


class Manifest(BaseModel):
    format_version: int
    polyspark_version: str
    published: str
    settings: dict[str, Any]
    stages: dict[str, str]  # the file of each finished stage's record
    counters: Counters
    passed_over: list[str]  # files in a corpus's folder that are no part of it
    index: str | None  # the record of the skip-gram models' index
    last_induction: str | None  # also while it is not among `stages`, as sense ids go on from it
    last_complete: "Manifest | None"  # while this one lacks a stage
