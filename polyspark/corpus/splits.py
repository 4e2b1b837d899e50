"""Cuts files into splits, and groups those into tasks."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from polyspark.corpus.formats import FORMATS
from polyspark.corpus.listing import CorpusFile
from polyspark.engines.base import pack
from polyspark.files import estimate_inflated_size
from polyspark.store.fingerprint import fingerprint

SPLIT_BYTES = 64 << 20
# A task's cut-offs only pay once it has seen some text, and a lost task should not cost much.
_TASK_BYTES = (16 << 20, 1 << 30)
_USUAL_COMPRESSION = 6
_QUICK_TO_INFLATE = (".gz", ".zst")  # far quicker than to scan, so a task may inflate its way to its share


@dataclass(frozen=True)
class Split:
    """The sentences between the first boundary after `start` and the first after `end`, in the inflated file."""

    file: CorpusFile
    start: int
    end: int | None  # None: to the end of the file
    size: int  # for a compressed file, an estimate

    @cached_property
    def key(self) -> str:
        return fingerprint(self.file.key, self.start, self.end)


def split_files(files: Sequence[CorpusFile]) -> list[Split]:
    return [split for file in files for split in _split_file(file)]


def _split_file(file: CorpusFile) -> list[Split]:
    size = file.size * (_USUAL_COMPRESSION if file.compressed else 1)
    divisible = file.corpus.encoding == "utf-8" and FORMATS[file.corpus.format].boundary is not None
    if size <= SPLIT_BYTES or not divisible or (file.compressed and not file.name.lower().endswith(_QUICK_TO_INFLATE)):
        return [Split(file, 0, None, size)]
    if file.compressed:
        size = max(estimate_inflated_size(file.location, file.size), 1)
    *starts, last = range(0, size, SPLIT_BYTES)
    inner = [Split(file, start, start + SPLIT_BYTES, SPLIT_BYTES) for start in starts]
    return [*inner, Split(file, last, None, size - last)]


def group_splits(splits: Collection[Split], workers: int) -> list[list[Split]]:
    """Into tasks, the largest first."""
    share = max(sum(split.size for split in splits) / workers, _TASK_BYTES[0])
    tasks, others = [], []
    for _, group in groupby(splits, lambda split: split.file.key):
        members = list(group)
        if members[0].file.compressed and len(members) > 1:
            # Each task first inflates all that lies before its share, so there are no more than keep the workers busy.
            count = min(math.ceil(text_bytes(members) / share), len(members))
            tasks += [members[len(members) * n // count : len(members) * (n + 1) // count] for n in range(count)]
        else:
            others += members
    tasks += pack(others, lambda split: split.size, min(share, _TASK_BYTES[1]))
    return sorted(tasks, key=lambda task: -text_bytes(task))


def checkpoints(task: Sequence[Split]) -> list[list[Split]]:
    """The stretches after each of which a task stores its work."""
    return pack(task, lambda split: split.size, _TASK_BYTES[1])


def text_bytes(splits: Collection[Split]) -> int:
    return sum(split.size for split in splits)
