"""The map step: a group of splits becomes exact counts and its own sample, so little is left to shuffle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from polyspark.corpus.block import TAG, Block
from polyspark.corpus.reader import BLOCK_BYTES, SplitReader
from polyspark.corpus.splits import Split
from polyspark.errors import PolysparkError
from polyspark.sampling.occurrences import OccurrenceFinder
from polyspark.sampling.reservoir import Reservoir
from polyspark.skipped import Skipped
from polyspark.store.folder import RunFolder, unique_name

_COUNTS = pa.schema({"split": pa.string(), "lemma": pa.string(), "count": pa.int64()})
_ROW_GROUP = 8192
_TOKENS_THAT_HOLD_A_VERB = 5000


class ScannedSplit(BaseModel):
    sentences: int = 0
    tokens: int = 0
    verb_tokens: int = 0
    tags: list[str] = []  # a few of them, if none is a verb's
    last_document: str | None = None


class ScanMarker(BaseModel):
    splits: dict[str, ScannedSplit]
    counts: str
    parts: list[str]  # candidates in order of lemma
    skipped: Skipped
    separated: dict[str, str] = {}


@dataclass(frozen=True)
class Scanner:
    folder: RunFolder
    shelf: str
    targets: tuple[str, ...] | None
    seed: int
    per_target: int
    block_bytes: int = BLOCK_BYTES
    flush_bytes: int = 48 << 20

    def __call__(self, splits: Sequence[Split]) -> ScanMarker:
        self.folder.check_from_worker()
        marker = ScanMarker(splits={}, counts="", parts=[], skipped=Skipped())
        finder = OccurrenceFinder(self.targets, self.seed, marker.skipped)
        reservoir = Reservoir(self.per_target)
        counts = []
        for split in splits:
            reader = SplitReader(split, marker.skipped, self.block_bytes)
            scanned = marker.splits[split.key] = ScannedSplit()
            finder.verb_tokens = 0
            for block in reader:
                for candidates in finder.candidates(block, split):
                    reservoir.add(candidates)
                    if reservoir.worth_cutting:
                        sample = reservoir.cut()
                        finder.tighten(sample, self.per_target)
                        if sample.nbytes > self.flush_bytes:
                            marker.parts.append(self._write(sample))
                            reservoir = Reservoir(self.per_target)
                _note(block, finder.verb_tokens, scanned, split)
            scanned.last_document = reader.document
            found = finder.take_counts()
            counts.append(pa.table([[split.key] * len(found), list(found), list(found.values())], schema=_COUNTS))
        marker.parts.append(self._write(reservoir.cut()))
        marker.separated = finder.separated
        marker.counts = self.folder.write_table(self.shelf, pa.concat_tables(counts))
        self.folder.write_record(unique_name(self.shelf, ".json"), marker)
        return marker

    def _write(self, sample: pa.Table) -> str:
        starts = range(0, max(len(sample), 1), _ROW_GROUP)
        return self.folder.write_table(self.shelf, *(sample.slice(start, _ROW_GROUP) for start in starts))


def _note(block: Block, verb_tokens: int, scanned: ScannedSplit, split: Split) -> None:
    scanned.sentences += len(block.sentences) - 1
    scanned.tokens += len(block.tokens)
    scanned.verb_tokens = verb_tokens
    if not verb_tokens and len(block.tokens):
        tags = Counter(block.values(TAG, np.arange(min(len(block.tokens), 500))).to_pylist())
        scanned.tags = [tag for tag, _ in tags.most_common(6)]
        if scanned.tokens >= _TOKENS_THAT_HOLD_A_VERB and split.start == 0:
            raise no_verbs_error(split, scanned)


def no_verbs_error(split: Split, scanned: ScannedSplit) -> PolysparkError:
    corpus = split.file.corpus
    advice = {
        "vertical": f"check columns: {corpus.columns}, and language or tagset",
        "conllu": "the UPOS column must say VERB or AUX",
        "bnc": 'verbs must have pos="VERB"',
    }[corpus.format]
    return PolysparkError(
        f"{split.file.location}: none of {scanned.tokens:,} tokens is tagged as a verb "
        f"(the commonest tags are {scanned.tags}); {advice}"
    )
