"""Cuts files into splits, and groups those into tasks."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from polyspark.corpus.listing import CorpusFile
from polyspark.engines.base import pack
from polyspark.io.files import estimate_inflated_size
from polyspark.store.fingerprint import fingerprint

SPLIT_BYTES = 64 << 20
# A task's cut-offs only pay once it has seen some text, and a lost task should not cost much.
_TASK_BYTES = (16 << 20, 1 << 30)
_USUAL_COMPRESSION = 6
_QUICK_TO_INFLATE = (".gz", ".zst")  # far quicker than to scan, so a task may inflate its way to its share


@dataclass(frozen=True)
class Split:
    """The sentences between the first boundary after `start` and the first after `end`, in the inflated file.

    Of a file that its format splits by rows, it is the rows from `start` to `end`.
    """

    file: CorpusFile
    start: int
    end: int | None  # None: to the end of the file
    size: int  # for a compressed file, an estimate

    @cached_property
    def key(self) -> str:
        """A fingerprint of all that reading the split depends on."""
        return fingerprint(self.file.key, self.start, self.end)

    @property
    def cost(self) -> int:
        """The work of reading the split, as the bytes that a compiled scanner would read meanwhile."""
        return self.size * self.file.format.cost


def split_files(files: Sequence[CorpusFile], split_bytes: int | None = None) -> list[Split]:
    """Return the files' splits in order, each of about `split_bytes` where its file can be split."""
    return [split for file in files for split in _split_file(file, split_bytes or SPLIT_BYTES)]


def _split_file(file: CorpusFile, step: int) -> list[Split]:
    format = file.format
    step = min(step, format.longest_split or step)
    if table := format.count_rows(file.location, file.name):
        rows, size = table
        return _cut(file, rows, max(rows * step // max(size, 1), 1), size)

    size = file.size * (_USUAL_COMPRESSION if file.compressed else 1)
    is_quick_to_reach = not file.compressed or format.runs_in_python or file.name.lower().endswith(_QUICK_TO_INFLATE)
    # The boundary comes last, as the file is opened for it.
    if size <= step or not is_quick_to_reach or file.corpus.encoding != "utf-8" or file.boundary is None:
        return [Split(file, 0, None, size)]
    if file.compressed:
        size = estimate_inflated_size(file.location, file.size)
    return _cut(file, size, step, size)


def _cut(file: CorpusFile, length: int, step: int, size: int) -> list[Split]:
    """Cut a file's `length` bytes or rows every `step`, and share its `size` in bytes among the splits."""
    *starts, last = range(0, max(length, 1), step)
    size_of_each = size * step // max(length, 1)
    inner = [Split(file, start, start + step, size_of_each) for start in starts]
    return [*inner, Split(file, last, None, size - size_of_each * len(inner))]


def group_splits(splits: Collection[Split], workers: int, least_bytes: int | None = None) -> list[list[Split]]:
    """Group splits into tasks that keep the workers busy, the largest task first."""
    smallest, largest = _TASK_BYTES
    share = max(_cost(splits) / workers, least_bytes or smallest)
    tasks, others = [], []
    for _, group in groupby(splits, lambda split: split.file.key):
        members = list(group)
        if members[0].file.compressed and len(members) > 1:
            # Each task first inflates all that lies before its share, so there are no more than keep the workers busy.
            count = min(math.ceil(_cost(members) / share), len(members))
            tasks += [members[len(members) * n // count : len(members) * (n + 1) // count] for n in range(count)]
        else:
            others += members
    tasks += pack(others, lambda split: split.cost, min(share, largest))
    return sorted(tasks, key=lambda task: -_cost(task))


def checkpoints(task: Sequence[Split]) -> list[list[Split]]:
    """Return the stretches after each of which a task stores its work."""
    return pack(task, lambda split: split.cost, _TASK_BYTES[1])


def text_bytes(splits: Collection[Split]) -> int:
    """Return the size of the splits when they are inflated."""
    return sum(split.size for split in splits)


def _cost(splits: Collection[Split]) -> int:
    return sum(split.cost for split in splits)
