"""The sample stage, as the driver sees it: scan the new files, merge them into the pool, refill where it ran dry."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from polyspark.corpus.german import find_complex_verbs
from polyspark.corpus.listing import CorpusFile
from polyspark.engines.base import Engine, pack
from polyspark.errors import PolysparkError
from polyspark.job import Job
from polyspark.sampling.merge import Merged, Merger
from polyspark.sampling.pool import Part, Pool, PooledFile, read_counts
from polyspark.sampling.reservoir import NO_CUTOFF, with_reserve
from polyspark.sampling.scan import Scanner, no_verbs_error
from polyspark.sampling.scans import scan_files
from polyspark.sampling.targets import TargetChoice
from polyspark.skipped import Skipped
from polyspark.store.fingerprint import fingerprint
from polyspark.store.records import SampleRecord

_VERSION = 2
# Every merge looks into every scan's parts, so there are few of them; the limit is a worker's memory.
_CONTEXTS_PER_MERGE = (20_000, 200_000)


class Sampling:
    def __init__(self, job: Job, files: Sequence[CorpusFile], targets: TargetChoice) -> None:
        self._job, self._targets, config = job, targets, job.config
        self.files = {file.key: file for file in files}
        self._home = f"scans/{fingerprint(_VERSION, config.seed)}"
        self._pool_name = f"{self._home}/pool.json"
        settings = self._home, targets.words, config.per_target, targets.min_count, targets.min_count_complex
        self.name = f"stages/sample-{fingerprint(settings, list(self.files))}.json"

    def run(self, engine: Callable[[], Engine]) -> SampleRecord:
        return self._job.folder.once(self.name, SampleRecord, lambda: self._update(engine()))

    @cached_property
    def pool(self) -> Pool:
        """As the last update left it."""
        return self._job.folder.read_record(self._pool_name, Pool) or Pool()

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
        return self._scanner(self._targets.words, cutoffs)

    def _scanner(self, targets: tuple[str, ...] | None, cutoffs: dict[str, int]) -> Scanner:
        config, most = self._job.config, with_reserve(self._job.config.per_target)
        shelf = f"{self._home}/{fingerprint(targets, most, cutoffs)}"
        return Scanner(self._job.folder, shelf, targets, config.seed, most, cutoffs)

    def _update(self, engine: Engine) -> SampleRecord:
        job, targets, pool = self._job, self._targets, self.pool
        kept = {key: file for key, file in pool.files.items() if key in self.files}
        scans = scan_files(job, engine, self.scanner_of_new_files(), self.new_files)
        files = {key: kept.get(key) or scans.files[key] for key in self.files}
        _check_corpora(self.files, files)

        totals: Counter[str] = Counter()
        separated: dict[str, str] = {}
        self._add_counts(kept, totals, separated)
        in_pool = set(totals)
        self._add_counts(scans.files, totals, separated)
        complex_verbs = find_complex_verbs(totals, separated) if job.config.language == "de" else {}
        counts = targets.pick(totals, complex_verbs)
        present = [lemma for lemma, count in counts.items() if count]
        skipped = Skipped()
        for file in files.values():
            skipped.merge(file.skipped)
        if not present:
            raise _no_target_error(job, targets, sum(file.verb_tokens for file in files.values()), skipped)

        def merge(cutoffs: dict[str, int], parts: list[Part], documents: dict[str, str]) -> Merged:
            shelf, per_target = f"{self._home}/merged", job.config.per_target
            merger = Merger(job.folder, shelf, parts, self.removed_files, documents, present, per_target)
            return self._merge(engine, merger, cutoffs, totals)

        # A verb that is still too rare to be a target is pooled too, for when it no longer is.
        pooled = [lemma for lemma in targets.words or sorted(totals) if totals[lemma]]
        cutoffs = {lemma: pool.cutoff(lemma, occurs=lemma in in_pool) for lemma in pooled}
        merged = merge(cutoffs, [*(pool.parts if kept else []), *scans.parts], scans.opening_documents)
        if short := tuple(lemma for lemma in pooled if lemma not in merged.holdings):
            again = scan_files(job, engine, self._scanner(short, {}), self._files_with(short, kept))
            documents = scans.opening_documents | again.opening_documents
            merged.add(merge(dict.fromkeys(short, NO_CUTOFF), [*scans.parts, *again.parts], documents))

        job.folder.write_record(self._pool_name, Pool(files=files, verbs=merged.holdings, parts=sorted(merged.parts)))
        return SampleRecord(
            counts=counts,
            complex_verbs={lemma: complex_verbs[lemma] for lemma in counts if lemma in complex_verbs},
            verbs={lemma: merged.samples[lemma] for lemma in present},
            files=len(files),
            sentences=sum(file.sentences for file in files.values()),
            tokens=sum(file.tokens for file in files.values()),
            skipped=skipped,
            pool=self._pool_name,
        )

    def _add_counts(self, files: Mapping[str, PooledFile], totals: Counter[str], separated: dict[str, str]) -> None:
        for table in read_counts(self._job.folder, files):
            sums = table.group_by("lemma").aggregate([("count", "sum"), ("particle", "max")])
            columns = (sums[name].to_pylist() for name in ("lemma", "count_sum", "particle_max"))
            for lemma, count, particle in zip(*columns, strict=True):
                totals[lemma] += count
                if particle:
                    separated[lemma] = max(particle, separated.get(lemma, ""))

    def _files_with(self, lemmas: Sequence[str], files: Mapping[str, PooledFile]) -> list[CorpusFile]:
        keys: set[str] = set()
        for table in read_counts(self._job.folder, files):
            keys.update(table["source"].filter(pc.is_in(table["lemma"], pa.array(lemmas))).unique().to_pylist())
        return [file for key, file in self.files.items() if key in keys]

    def _merge(self, engine: Engine, merger: Merger, cutoffs: dict[str, int], totals: Counter[str]) -> Merged:
        most = with_reserve(merger.per_target)
        sizes = {lemma: min(totals[lemma], most) for lemma in cutoffs}
        capacity = min(max(sum(sizes.values()) / engine.workers, _CONTEXTS_PER_MERGE[0]), _CONTEXTS_PER_MERGE[1])
        advance, merged = self._job.progress("Merging", len(cutoffs), "verbs"), Merged()
        for task, result in engine.map(merger, pack(cutoffs.items(), lambda verb: sizes[verb[0]], capacity)):
            merged.add(result)
            advance(len(task))
        return merged


def _check_corpora(files: Mapping[str, CorpusFile], scanned: Mapping[str, PooledFile]) -> None:
    for corpus, group in groupby(files, lambda key: files[key].corpus):
        keys = list(group)
        largest = max(keys, key=lambda key: scanned[key].tokens)
        if not scanned[largest].tokens:
            raise PolysparkError(f"{corpus.path}: the corpus holds no sentence")
        if not any(scanned[key].verb_tokens for key in keys):
            raise no_verbs_error(files[largest], scanned[largest])


def _no_target_error(job: Job, targets: TargetChoice, verb_tokens: int, skipped: Skipped) -> PolysparkError:
    paths = ", ".join(corpus.path for corpus in job.config.corpora)
    wanted = f"no target ({', '.join(targets.words[:5])}, …)" if targets.words else "no verb"
    often = f" {targets.min_count} times or more" if targets.min_count else ""
    left_out = "".join(f"; {tally.count:,} {what}" for what, tally in skipped.root.items())
    return PolysparkError(
        f"{paths}: {wanted} occurs{often} among the lemmas of {verb_tokens:,} verb tokens{left_out}; "
        "check the targets, and that the corpus's lemma column holds lemmas"
    )
