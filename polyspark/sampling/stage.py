"""The sample stage, as the driver sees it: plan, scan what is new, merge."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby

from polyspark.corpus.german import find_complex_verbs
from polyspark.corpus.splits import Split, group_splits
from polyspark.engines.base import Engine, pack
from polyspark.errors import PolysparkError
from polyspark.job import Job
from polyspark.sampling.merge import Merger
from polyspark.sampling.scan import ScanMarker, ScannedSplit, Scanner, no_verbs_error
from polyspark.sampling.targets import TargetChoice
from polyspark.skipped import Skipped
from polyspark.store.fingerprint import fingerprint
from polyspark.store.records import SampleRecord, VerbSample

_VERSION = 1
_CONTEXTS_PER_MERGE = 20_000


def sample(
    job: Job, engine: Callable[[], Engine], splits: list[Split], targets: TargetChoice
) -> tuple[str, SampleRecord]:
    """The name of the stage's record, and the record."""
    config = job.config
    settings = fingerprint(_VERSION, targets.words, config.seed, config.per_target)
    scanner = Scanner(job.folder, f"scans/{settings}", targets.words, config.seed, config.per_target)

    def make() -> SampleRecord:
        return _merge(job, engine(), splits, _scan(job, engine(), scanner, splits), targets)

    key = fingerprint(settings, targets.min_count, targets.min_count_complex, [split.key for split in splits])
    name = f"stages/sample-{key}.json"
    return name, job.folder.once(name, SampleRecord, make)


def _scan(job: Job, engine: Engine, scanner: Scanner, splits: list[Split]) -> list[ScanMarker]:
    unscanned = {split.key: split for split in splits}
    markers = []
    for marker in sorted(job.folder.markers(scanner.shelf, ScanMarker), key=lambda marker: -len(marker.splits)):
        if marker.splits.keys() <= unscanned.keys():
            markers.append(marker)
            for key in marker.splits:
                del unscanned[key]
    if not unscanned:
        return markers

    advance = job.progress("Scanning", sum(split.size for split in unscanned.values()), "bytes")
    for task, marker in engine.map(scanner, group_splits(unscanned.values(), engine.workers)):
        markers.append(marker)
        advance(sum(split.size for split in task))
    job.counters.files_scanned += len({split.file.location for split in unscanned.values()})
    return markers


def _merge(
    job: Job, engine: Engine, splits: list[Split], markers: list[ScanMarker], targets: TargetChoice
) -> SampleRecord:
    scanned = {key: result for marker in markers for key, result in marker.splits.items()}
    position = {split.key: number for number, split in enumerate(splits)}
    totals: Counter[str] = Counter()
    skipped = Skipped()
    separated: dict[str, str] = {}
    for marker in sorted(markers, key=lambda marker: min(position[key] for key in marker.splits)):
        sums = job.folder.read_table(marker.counts).group_by("lemma").aggregate([("count", "sum")])
        totals.update(dict(zip(sums["lemma"].to_pylist(), sums["count_sum"].to_pylist(), strict=True)))
        skipped.merge(marker.skipped)
        separated |= {lemma: max(particle, separated.get(lemma, "")) for lemma, particle in marker.separated.items()}
    complex_verbs = find_complex_verbs(totals, separated) if job.config.language == "de" else {}
    counts = targets.pick(totals, complex_verbs)
    present = [lemma for lemma, count in counts.items() if count]
    _check_corpora(splits, scanned)
    if not present:
        raise _no_target_error(job, targets, sum(result.verb_tokens for result in scanned.values()), skipped)

    per_target = job.config.per_target
    parts = [part for marker in markers for part in marker.parts]
    merger = Merger(job.folder, parts, _opening_documents(splits, scanned), per_target)
    tasks = pack(present, lambda lemma: min(counts[lemma], per_target), _CONTEXTS_PER_MERGE)
    advance = job.progress("Merging", len(present), "verbs")
    verbs: dict[str, VerbSample] = {}
    for _, merged in engine.map(merger, tasks):
        verbs |= merged
        advance(len(merged))
    return SampleRecord(
        counts=counts,
        complex_verbs={lemma: complex_verbs[lemma] for lemma in counts if lemma in complex_verbs},
        verbs={lemma: verbs[lemma] for lemma in present},
        files=len({split.file.location for split in splits}),
        sentences=sum(result.sentences for result in scanned.values()),
        tokens=sum(result.tokens for result in scanned.values()),
        skipped=skipped,
    )


def _opening_documents(splits: list[Split], scanned: dict[str, ScannedSplit]) -> dict[str, str]:
    opening, document = {}, ""
    for split in splits:
        if split.start:
            opening[split.key] = document
        last = scanned[split.key].last_document
        document = document if last is None else last
    return opening


def _check_corpora(splits: list[Split], scanned: dict[str, ScannedSplit]) -> None:
    for corpus, members in groupby(splits, lambda split: split.file.corpus):
        results = [(split, scanned[split.key]) for split in members]
        split, largest = max(results, key=lambda pair: pair[1].tokens)
        if not largest.tokens:
            raise PolysparkError(f"{corpus.path}: the corpus holds no sentence")
        if not any(result.verb_tokens for _, result in results):
            raise no_verbs_error(split, largest)


def _no_target_error(job: Job, targets: TargetChoice, verb_tokens: int, skipped: Skipped) -> PolysparkError:
    paths = ", ".join(corpus.path for corpus in job.config.corpora)
    wanted = f"no target ({', '.join(targets.words[:5])}, …)" if targets.words else "no verb"
    often = f" {targets.min_count} times or more" if targets.min_count else ""
    left_out = "".join(f"; {tally.count:,} {what}" for what, tally in skipped.root.items())
    return PolysparkError(
        f"{paths}: {wanted} occurs{often} among the lemmas of {verb_tokens:,} verb tokens{left_out}; "
        "check the targets, and that the corpus's lemma column holds lemmas"
    )
