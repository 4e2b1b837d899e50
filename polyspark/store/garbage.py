"""Removes the files that polyspark wrote and that nothing needs any more.

Records name the files and records that they need, so all that is needed is found by following names.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pyarrow import fs

from polyspark.files import walk
from polyspark.store.folder import RunFolder
from polyspark.store.lock import sole_writer
from polyspark.store.records import MANIFEST

_HASH = "[0-9a-f]{24}"
_TRAINING = rf"skipgram/[a-z0-9-]+-{_HASH}"
_FOLDERS = (
    rf"changes|classes|contexts|layouts|lineages|metrics|stages|index(?:/tokens-\d+)?|skipgram/labels"
    rf"|{_TRAINING}(?:/rules)?|scans/{_HASH}(?:/{_HASH}|/merged)?|(?:vectors|senses)/[a-z0-9-]+-{_HASH}"
)
_STEMS = rf"[0-9a-f]{{32}}|(?:(?:sample|index|induce|evaluate)-)?{_HASH}|pool|trained|reach"
_OURS = re.compile(rf"(?:{_FOLDERS})/(?:{_STEMS})\.(?:json|parquet)")
_DRAFT = re.compile(rf"(?:(?:{_FOLDERS})/)?\.[0-9a-f]{{32}}\.tmp")
_MENTION = re.compile(rf'"({_OURS.pattern}|{_TRAINING})"')


class Garbage(NamedTuple):
    files: list[str]
    size: int


def collect_garbage(folder: RunFolder, *, dry_run: bool = False) -> Garbage:
    folder.check()
    with sole_writer(folder) as writer:
        entries = {name: entry for name, entry in walk(folder.location, recursive=True).items() if entry.is_file}
        unneeded = _unneeded(folder, entries)
        # Records go first, so that an interruption leaves none that names a missing file.
        for is_record in [] if dry_run else [True, False]:
            writer.confirm()
            folder.map(folder.delete, [name for name in unneeded if name.endswith(".json") == is_record])
    return Garbage(unneeded, sum(entries[name].size for name in unneeded))


def _unneeded(folder: RunFolder, entries: dict[str, fs.FileInfo]) -> list[str]:
    ours = list(filter(_OURS.fullmatch, entries))
    records = [name for name in [MANIFEST, *ours] if name.endswith(".json") and name in entries]
    named = folder.map(lambda name: set(_MENTION.findall((folder.read(name) or b"").decode(errors="replace"))), records)
    mentions = dict(zip(records, named, strict=True))
    for name in ours:
        if training := re.match(_TRAINING, name):
            mentions.setdefault(training[0], set()).add(name)

    # What was recorded since the last publication is an interrupted command's work, which a rerun takes up.
    published = entries[MANIFEST].mtime_ns if MANIFEST in entries else -1
    needed = _reachable([name for name in records if name == MANIFEST or entries[name].mtime_ns > published], mentions)
    # A marker is how a rerun finds a needed file.
    needed.update([name for name in records if not name.startswith("stages/") and set() < mentions[name] <= needed])
    return [*(name for name in ours if name not in needed), *filter(_DRAFT.fullmatch, entries)]


def _reachable(roots: Iterable[str], mentions: dict[str, set[str]]) -> set[str]:
    found, waiting = set(), list(roots)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += mentions.get(name, ())
    return found
