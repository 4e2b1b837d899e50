"""The files that one sample is drawn from: scan the new ones, merge them into the pool, refill where it ran dry."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from polyspark.corpus.listing import CorpusFile
from polyspark.engines.base import Engine, pack
from polyspark.sampling.merge import Merger
from polyspark.sampling.pool import known_cutoff, read_counts
from polyspark.sampling.reservoir import NO_CUTOFF, with_reserve
from polyspark.sampling.scan import Scanner
from polyspark.sampling.scans import Scans, scan_files
from polyspark.store.fingerprint import fingerprint
from polyspark.store.job import Job
from polyspark.store.records import VerbSample
from polyspark.store.scan_records import Merged, Part, Pool, PooledFile

_VERSION = 3
# Every merge looks into every scan's parts, so there are few of them; the limit is a worker's memory.
_CONTEXTS_PER_MERGE = (20_000, 200_000)


class Stratum:
    """All of a run's files or, for a balanced sample, one corpus's. `scan` comes before `draw`."""

    def __init__(
        self, job: Job, corpus: str | None, files: Sequence[CorpusFile], words: tuple[str, ...] | None
    ) -> None:
        self._job, self._words = job, words
        self.files = {file.key: file for file in files}
        self._home = f"scans/{fingerprint(_VERSION, job.config.seed, job.config.targets.pos, corpus)}"
        self.pool_name = f"{self._home}/pool.json"
        self.scanned: dict[str, PooledFile] = {}
        self.totals: Counter[str] = Counter()  # of every verb
        self.separated: dict[str, str] = {}  # the particle of each verb that was seen in two parts
        self._in_pool: set[str] = set()
        self._scans = Scans()

    @cached_property
    def pool(self) -> Pool:
        """As the last update left it."""
        return self._job.contents.read_whole(self.pool_name, Pool) or Pool()

    @property
    def new_files(self) -> list[CorpusFile]:
        return [file for key, file in self.files.items() if key not in self.pool.files]

    @property
    def removed_files(self) -> list[str]:
        return [key for key in self.pool.files if key not in self.files]

    def scanner_of_new_files(self) -> Scanner:
        """Unless files have left, what the pool has cut off need not be gathered at all."""
        held = {} if self.removed_files else self.pool.verbs
        cutoffs = {
            lemma: holding.cutoff
            for lemma, holding in held.items()
            if holding.cutoff != NO_CUTOFF and holding.contexts >= self._job.config.per_target
        }
        return self._scanner(self._words, cutoffs)

    def _scanner(self, targets: tuple[str, ...] | None, cutoffs: dict[str, int]) -> Scanner:
        config, most = self._job.config, with_reserve(self._job.config.per_target)
        shelf = f"{self._home}/{fingerprint(targets, most, cutoffs)}"
        return Scanner(self._job.folder, shelf, targets, config.seed, most, cutoffs)

    @property
    def _kept(self) -> dict[str, PooledFile]:
        return {key: file for key, file in self.pool.files.items() if key in self.files}

    def scan(self, engine: Engine) -> None:
        self._scans = scan_files(self._job, engine, self.scanner_of_new_files(), self.new_files)
        self.scanned = {key: self.pool.files.get(key) or self._scans.files[key] for key in self.files}
        self._add_counts(self._kept)
        self._in_pool = set(self.totals)
        self._add_counts(self._scans.files)

    def draw(self, engine: Engine, targets: list[str]) -> dict[str, VerbSample]:
        job, pool, scans = self._job, self.pool, self._scans

        def merge(cutoffs: dict[str, int], parts: list[Part], documents: dict[str, str]) -> Merged:
            shelf, per_target = f"{self._home}/merged", job.config.per_target
            merger = Merger(job.folder, shelf, parts, self.removed_files, documents, targets, per_target)
            return self._merge(engine, merger, cutoffs)

        # A verb that is still too rare to be a target is pooled too, for when it no longer is.
        pooled = [lemma for lemma in self._words or sorted(self.totals) if self.totals[lemma]]
        cutoffs = {lemma: known_cutoff(pool, lemma, occurs=lemma in self._in_pool) for lemma in pooled}
        merged = merge(cutoffs, [*(pool.parts if self._kept else []), *scans.parts], scans.opening_documents)
        if short := tuple(lemma for lemma in pooled if lemma not in merged.holdings):
            again = scan_files(job, engine, self._scanner(short, {}), self._kept_files_with(short))
            documents = scans.opening_documents | again.opening_documents
            merged.add(merge(dict.fromkeys(short, NO_CUTOFF), [*scans.parts, *again.parts], documents))
        job.folder.write_record(
            self.pool_name, Pool(files=self.scanned, verbs=merged.holdings, parts=sorted(merged.parts))
        )
        return merged.samples

    def _add_counts(self, files: Mapping[str, PooledFile]) -> None:
        for table in read_counts(self._job.folder, files):
            sums = table.group_by("lemma").aggregate([("count", "sum"), ("particle", "max")])
            columns = (sums[name].to_pylist() for name in ("lemma", "count_sum", "particle_max"))
            for lemma, count, particle in zip(*columns, strict=True):
                self.totals[lemma] += count
                if particle:
                    self.separated[lemma] = max(particle, self.separated.get(lemma, ""))

    def _kept_files_with(self, lemmas: Sequence[str]) -> list[CorpusFile]:
        keys: set[str] = set()
        for table in read_counts(self._job.folder, self._kept):
            keys.update(table["source"].filter(pc.is_in(table["lemma"], pa.array(lemmas))).unique().to_pylist())
        return [file for key, file in self.files.items() if key in keys]

    def _merge(self, engine: Engine, merger: Merger, cutoffs: dict[str, int]) -> Merged:
        most = with_reserve(merger.per_target)
        sizes = {lemma: min(self.totals[lemma], most) for lemma in cutoffs}
        capacity = min(max(sum(sizes.values()) / engine.workers, _CONTEXTS_PER_MERGE[0]), _CONTEXTS_PER_MERGE[1])
        advance, merged = self._job.progress("Merging", len(cutoffs), "verbs"), Merged()
        for task, result in engine.map(merger, pack(cutoffs.items(), lambda verb: sizes[verb[0]], capacity)):
            merged.add(result)
            advance(len(task))
        return merged
