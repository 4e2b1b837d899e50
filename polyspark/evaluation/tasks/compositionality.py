"""Compositionality, which is the similarity of a particle verb to its base verb."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from typing_extensions import override

from polyspark.evaluation.gold.pairs import RatedPairs, read_pairs
from polyspark.evaluation.tasks.similarity import Similarity

if TYPE_CHECKING:
    from polyspark.config.settings import Config, Evaluate, PairTable


class Compositionality(Similarity):
    """The task of rating how much of its base verb's meaning a particle verb keeps."""

    @staticmethod
    @override
    def gold_files(settings: Evaluate) -> Sequence[PairTable]:
        return settings.compositionality

    @staticmethod
    @override
    def read_gold(file: PairTable, name: str, config: Config) -> RatedPairs:
        return read_pairs(file, name, particle_verbs=True)
