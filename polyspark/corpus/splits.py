"""Cuts files into splits, and groups those into tasks."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from polyspark.corpus.formats.text import parquet_size
from polyspark.corpus.listing import CorpusFile
from polyspark.engines.base import pack
from polyspark.io.files import estimate_inflated_size
from polyspark.store.fingerprint import fingerprint

SPLIT_BYTES = 64 << 20
# A task's cut-offs only pay once it has seen some text, and a lost task should not cost much.
_TASK_BYTES = (16 << 20, 1 << 30)
_USUAL_COMPRESSION = 6
_RAW_SPLIT_BYTES = 256 << 10
_TAGGING_COST = 100  # in bytes of tagged text, for each of raw text; less than the truth, so that tasks are not tiny
_QUICK_TO_INFLATE = (".gz", ".zst")  # far quicker than to scan, so a task may inflate its way to its share


@dataclass(frozen=True)
class Split:
    """The sentences between the first boundary after `start` and the first after `end`, in the inflated file.

    Of a Parquet file, the rows from `start` to `end`.
    """

    file: CorpusFile
    start: int
    end: int | None  # None: to the end of the file
    size: int  # for a compressed file, an estimate

    @cached_property
    def key(self) -> str:
        return fingerprint(self.file.key, self.start, self.end)

    @property
    def cost(self) -> int:
        return self.size * (_TAGGING_COST if self.file.tagger else 1)


def split_files(files: Sequence[CorpusFile], split_bytes: int | None = None) -> list[Split]:
    return [split for file in files for split in _split_file(file, split_bytes or SPLIT_BYTES)]


def _split_file(file: CorpusFile, step: int) -> list[Split]:
    if file.tagger:
        step = min(step, _RAW_SPLIT_BYTES)
    size = file.size * (_USUAL_COMPRESSION if file.compressed else 1)
    if file.layout and file.layout.kind == "parquet":
        rows, size = parquet_size(file.location)
        return _cut(file, rows, max(rows * step // max(size, 1), 1), size)
    # Tagging is slower than any inflating.
    reachable = not file.compressed or file.tagger or file.name.lower().endswith(_QUICK_TO_INFLATE)
    if size <= step or not reachable or file.corpus.encoding != "utf-8" or file.boundary is None:
        return [Split(file, 0, None, size)]
    if file.compressed:
        size = estimate_inflated_size(file.location, file.size)
    return _cut(file, size, step, size)


def _cut(file: CorpusFile, length: int, step: int, size: int) -> list[Split]:
    *starts, last = range(0, max(length, 1), step)
    each = size * step // max(length, 1)
    inner = [Split(file, start, start + step, each) for start in starts]
    return [*inner, Split(file, last, None, size - each * len(inner))]


def group_splits(splits: Collection[Split], workers: int, least_bytes: int | None = None) -> list[list[Split]]:
    """Into tasks, the largest first."""
    share = max(sum(split.cost for split in splits) / workers, least_bytes or _TASK_BYTES[0])
    tasks, others = [], []
    for _, group in groupby(splits, lambda split: split.file.key):
        members = list(group)
        if members[0].file.compressed and len(members) > 1:
            # Each task first inflates all that lies before its share, so there are no more than keep the workers busy.
            count = min(math.ceil(sum(split.cost for split in members) / share), len(members))
            tasks += [members[len(members) * n // count : len(members) * (n + 1) // count] for n in range(count)]
        else:
            others += members
    tasks += pack(others, lambda split: split.cost, min(share, _TASK_BYTES[1]))
    return sorted(tasks, key=lambda task: -sum(split.cost for split in task))


def checkpoints(task: Sequence[Split]) -> list[list[Split]]:
    """The stretches after each of which a task stores its work."""
    return pack(task, lambda split: split.cost, _TASK_BYTES[1])


def text_bytes(splits: Collection[Split]) -> int:
    return sum(split.size for split in splits)
