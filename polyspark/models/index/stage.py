"""The index stage: the corpora as Parquet shards of token codes, and their vocabulary.

Each shard has codes and a word list of its own. So one pass makes it, and it stays valid when
other files, the size of the vocabulary or any targets but the phrasal verbs change.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from polyspark.corpus.block import FIRST_TOKEN, LEMMA, TAG
from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import Split, checkpoints, group_splits, split_files, text_bytes
from polyspark.corpus.streams import OpenFile
from polyspark.engines.base import Engine
from polyspark.models.index.uses import END, Ids
from polyspark.models.index.vocabulary import write_vocabulary
from polyspark.models.index.words import WordCoder, as_sentences
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder, unique_name
from polyspark.store.job import Job
from polyspark.store.skipgram_records import IndexMarker, IndexRecord, TokenShard
from polyspark.store.skipped import Skipped

_SHELF = "index/tokens-2"  # the number is this stage's version
_SHARD_TOKENS = 4_000_000


def index_name(job: Job, files: Sequence[CorpusFile], targets: Sequence[str]) -> str:
    """Return the name of the index's record, which stands for all that it depends on."""
    settings = job.config.skipgram
    key = fingerprint(
        _SHELF, [file.key for file in files], job.config.targets.pos, targets, settings.vocabulary, settings.min_count
    )
    return f"stages/index-{key}.json"


def build_index(
    job: Job, engine: Callable[[], Engine], files: Sequence[CorpusFile], targets: Sequence[str]
) -> IndexRecord:
    """Return the index of the corpora. Only the splits that have no stored shards are read."""
    name = index_name(job, files, targets)

    def make() -> IndexRecord:
        splits, markers = split_files(files), job.folder.markers(_SHELF, IndexMarker)
        done = {split: shards for marker in markers for split, shards in marker.root.items()}
        if pending := [split for split in splits if split.key not in done]:
            advance = job.progress("Indexing", text_bytes(pending), "bytes")
            for task, indexed in engine().map(_Indexer(job.folder), group_splits(pending, engine().workers)):
                done |= indexed
                advance(text_bytes(task))
        return write_vocabulary(job, name, [shard for split in splits for shard in done[split.key]], targets)

    return job.once(name, IndexRecord, make)


@dataclass(frozen=True)
class _Indexer:
    """A worker's job of turning splits into token shards."""

    folder: RunFolder

    def __call__(self, splits: Sequence[Split]) -> dict[str, list[TokenShard]]:
        self.folder.check_from_worker()
        indexed: dict[str, list[TokenShard]] = {}
        with OpenFile() as open_file:
            for stretch in checkpoints(splits):
                marker = IndexMarker({split.key: self._index(split, open_file) for split in stretch})
                self.folder.write_record(unique_name(_SHELF, ".json"), marker)
                indexed |= marker.root
        return indexed

    def _index(self, split: Split, open_file: OpenFile) -> list[TokenShard]:
        shards, coder = [], WordCoder()
        pieces: list[Ids] = []
        for block in SplitReader(split, open_file, Skipped()):  # sampling has counted what is skipped
            codes = coder.codes(block.spans(LEMMA), block.spans(TAG), split.file.word_classes)
            if len(codes):
                pieces.append(as_sentences(codes, block.sentences[1:, FIRST_TOKEN]))
            if sum(map(len, pieces)) >= _SHARD_TOKENS:
                shards.append(self._write(pieces, coder))
                pieces, coder = [], WordCoder()
        return [*shards, self._write(pieces, coder)] if pieces else shards

    def _write(self, pieces: list[Ids], coder: WordCoder) -> TokenShard:
        tokens = np.concatenate(pieces)
        counts = np.bincount(tokens[tokens != END])
        codes = np.flatnonzero(counts)
        words = pa.table(
            {"code": codes, "word": pa.array(coder.words(codes.tolist()), pa.string()), "count": counts[codes]}
        )
        return TokenShard(
            tokens=self.folder.write_table(_SHELF, *(pa.table({"token": piece}) for piece in pieces)),
            words=self.folder.write_table(_SHELF, words),
            size=len(tokens),
        )
