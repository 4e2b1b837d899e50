"""The map step: a group of splits becomes exact counts and its own sample, so little is left to shuffle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from polyspark.corpus.block import TAG, Block
from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.reader import BLOCK_BYTES, SplitReader
from polyspark.corpus.splits import Split, checkpoints
from polyspark.corpus.streams import OpenFile
from polyspark.errors import PolysparkError
from polyspark.progress import Advance
from polyspark.sampling.occurrences import OccurrenceFinder
from polyspark.sampling.pool import COUNTS, Part, Scanned, write_part
from polyspark.sampling.reservoir import Reservoir
from polyspark.store.folder import RunFolder, unique_name

_TOKENS_THAT_HOLD_A_VERB = 5000


class ScanMarker(BaseModel):
    splits: dict[str, Scanned]
    counts: str
    parts: list[Part]


@dataclass(frozen=True)
class Scanner:
    folder: RunFolder
    shelf: str
    targets: tuple[str, ...] | None
    seed: int
    most: int  # contexts for a verb
    cutoffs: dict[str, int]  # known from other text
    advance: Advance | None = field(default=None, compare=False)  # only where the task runs in the driver
    block_bytes: int = BLOCK_BYTES
    flush_bytes: int = 48 << 20

    def __call__(self, splits: Sequence[Split]) -> list[ScanMarker]:
        self.folder.check_from_worker()
        with OpenFile() as open_file:
            return [self._scan(stretch, open_file) for stretch in checkpoints(splits)]

    def _scan(self, splits: Sequence[Split], open_file: OpenFile) -> ScanMarker:
        marker = ScanMarker(splits={}, counts="", parts=[])
        finder, reservoir = OccurrenceFinder(self.targets, self.seed, self.cutoffs), Reservoir(self.most)
        counts = []
        for split in splits:
            scanned = marker.splits[split.key] = Scanned()
            reader = SplitReader(split, open_file, scanned.skipped, self.block_bytes)
            finder.verb_tokens = 0
            for block in reader:
                for _, candidates in finder.candidates(block, split, scanned.skipped):
                    reservoir.add(candidates)
                    if reservoir.worth_cutting:
                        sample = reservoir.cut()
                        finder.tighten(sample, self.most)
                        if sample.nbytes > self.flush_bytes:
                            marker.parts += write_part(self.folder, self.shelf, sample)
                            reservoir = Reservoir(self.most)
                _note(block, finder.verb_tokens, scanned, split)
            scanned.last_document = reader.document
            if found := finder.take_counts():
                counts.append(pa.table([[split.key] * len(found), *zip(*found, strict=True)], schema=COUNTS))
            if self.advance:
                self.advance(split.size)
        marker.parts += write_part(self.folder, self.shelf, reservoir.cut())
        marker.counts = self.folder.write_table(self.shelf, pa.concat_tables([COUNTS.empty_table(), *counts]))
        self.folder.write_record(unique_name(self.shelf, ".json"), marker)
        return marker


def _note(block: Block, verb_tokens: int, scanned: Scanned, split: Split) -> None:
    scanned.sentences += len(block.sentences) - 1
    scanned.tokens += len(block.tokens)
    scanned.verb_tokens = verb_tokens
    if not verb_tokens and len(block.tokens):
        tags = Counter(block.values(TAG, np.arange(min(len(block.tokens), 500))).to_pylist())
        scanned.tags = [tag for tag, _ in tags.most_common(6)]
        if scanned.tokens >= _TOKENS_THAT_HOLD_A_VERB and split.start == 0 and split.file.pos in ("verb", "noun"):
            raise no_verbs_error(split.file, scanned)


def no_verbs_error(file: CorpusFile, scanned: Scanned) -> PolysparkError:
    corpus = file.corpus
    advice = {
        "vertical": f"check columns: {corpus.columns}, and language or tagset",
        "conllu": f"the UPOS column must say {'VERB or AUX' if file.pos == 'verb' else file.pos.upper()}",
        "bnc": f"the attribute pos must match {file.word_classes.target}",
        "text": "check language and tagger",
    }[corpus.format]
    return PolysparkError(
        f"{file.location}: none of {scanned.tokens:,} tokens is tagged as a {file.pos} "
        f"(the commonest tags are {scanned.tags}); {advice}"
    )
