"""The map step: a group of splits becomes exact counts and its own sample, so little is left to shuffle."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from polyspark.corpus.reader import BLOCK_BYTES, SplitReader
from polyspark.corpus.splits import Split, checkpoints
from polyspark.corpus.streams import OpenFile
from polyspark.progress import Advance
from polyspark.sampling.occurrences import OccurrenceFinder
from polyspark.sampling.plausibility import check_first_block, common_tags
from polyspark.sampling.pool import COUNTS, write_part
from polyspark.sampling.reservoir import Reservoir
from polyspark.store.folder import RunFolder, unique_name
from polyspark.store.scan_records import ScanMarker, Scanned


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
        finder = OccurrenceFinder(self.targets, self.seed, self.most, self.cutoffs)
        markers: list[ScanMarker] = []
        with OpenFile() as open_file:
            for stretch in checkpoints(splits):
                after = [key for marker in markers for key in marker.splits]
                markers.append(self._scan(stretch, after, finder, open_file))
        return markers

    def _scan(
        self, splits: Sequence[Split], after: list[str], finder: OccurrenceFinder, open_file: OpenFile
    ) -> ScanMarker:
        marker, reservoir, counts = ScanMarker(splits={}, after=after, counts="", parts=[]), Reservoir(self.most), []
        for split in splits:
            scanned = marker.splits[split.key] = Scanned()
            reader = SplitReader(split, open_file, scanned.skipped, self.block_bytes)
            finder.verb_tokens = 0
            for block in reader:
                if split.start == scanned.tokens == 0:
                    check_first_block(block, split.file)
                for _, candidates in finder.candidates(block, split, scanned.skipped):
                    reservoir.add(candidates)
                    if reservoir.worth_cutting and (sample := reservoir.cut()).nbytes > self.flush_bytes:
                        marker.parts += write_part(self.folder, self.shelf, sample)
                        reservoir = Reservoir(self.most)
                scanned.sentences += len(block.sentences) - 1
                scanned.tokens += len(block.tokens)
                if not finder.verb_tokens and len(block.tokens):
                    scanned.tags = common_tags(block)
            scanned.verb_tokens = finder.verb_tokens
            scanned.last_document = reader.document
            if found := finder.take_counts():
                counts.append(pa.table([[split.key] * len(found), *zip(*found, strict=True)], schema=COUNTS))
            if self.advance:
                self.advance(split.size)
        marker.parts += write_part(self.folder, self.shelf, reservoir.cut())
        marker.counts = self.folder.write_table(self.shelf, pa.concat_tables([COUNTS.empty_table(), *counts]))
        self.folder.write_record(unique_name(self.shelf, ".json"), marker)
        return marker
