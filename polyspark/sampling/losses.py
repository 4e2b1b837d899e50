"""Stops a run that would lose much of a corpus, as one does when a disk is not mounted."""

import posixpath

import pyarrow as pa

from polyspark.errors import PolysparkError, without_credentials
from polyspark.store.job import Job
from polyspark.store.records import Manifest, SampleRecord
from polyspark.store.scan_records import Pool

Listing = dict[tuple[str, str], int]  # the tokens of each corpus file, by corpus and name

# Shares of a corpus's tokens. A disk takes many files or a folder with it, so a single file is seldom an accident.
_TOLERATED_LOSS, _TOLERATED_LOSS_OF_ONE_FILE = 0.4, 0.9
_MOST_NAMES = 5
_COLUMNS = pa.schema({"corpus": pa.string(), "file": pa.string(), "tokens": pa.int64()})


def write_listing(job: Job, listing: Listing) -> str:
    """Store which files a sample was drawn from, and return the table's name."""
    rows = [{"corpus": corpus, "file": file, "tokens": tokens} for (corpus, file), tokens in listing.items()]
    return job.folder.write_by_content("listings", pa.Table.from_pylist(rows, _COLUMNS))


def read_listing(job: Job, name: str) -> Listing:
    """Return what `write_listing` stored."""
    return {(row["corpus"], row["file"]): row["tokens"] for row in job.folder.read_table(name).to_pylist()}


def check_losses(job: Job, now: Listing) -> None:
    """Refuse to go on if a corpus has lost much of the text that the published sample was drawn from.

    Tokens are compared, so files may be renamed or compressed. A corpus that has left the config, or has another path
    there, was changed on purpose.
    """
    manifest = job.contents.manifest()
    if manifest is None:
        return
    before = _published_listing(job, manifest)
    paths = {corpus["name"]: corpus["path"] for corpus in manifest.settings["corpora"]}
    for corpus in job.config.corpora:
        if paths.get(corpus.name) != without_credentials(corpus.path):
            continue
        if loss := _large_loss(_files_of(corpus.name, before), _files_of(corpus.name, now)):
            raise PolysparkError(
                f"{corpus.path}: the corpus {corpus.name} has {loss}. The published result stays as it is. Bring the "
                "files back, or confirm that this is meant by running the command once with --accept-loss"
            )


def _large_loss(before: dict[str, int], now: dict[str, int]) -> str | None:
    """Describe what a corpus has lost, given the tokens of its files; None if that is little enough to be meant."""
    gone = [file for file in before if file not in now]
    shorter = [file for file in before if file in now and now[file] < before[file]]
    has_lost_folder = not set(map(posixpath.dirname, gone)) <= set(map(posixpath.dirname, now))
    is_one_file = len(gone) + len(shorter) == 1 and not has_lost_folder
    had, has = sum(before.values()), sum(now.values())
    tolerated = _TOLERATED_LOSS_OF_ONE_FILE if is_one_file else _TOLERATED_LOSS
    if had - has <= had * tolerated:
        return None
    named = [_named(files, state) for files, state in [(gone, "missing"), (shorter, "shorter")] if files]
    return "; ".join([f"only {has:,} of its {had:,} tokens left", *named])


def _published_listing(job: Job, manifest: Manifest) -> Listing:
    """Return the files that the published sample was drawn from."""
    sample = job.contents.read(manifest.stages["sample"], SampleRecord)
    if sample is None:
        return {}
    if sample.listing in job.contents.files:
        return read_listing(job, sample.listing)
    # The first release stored no listing, but its pools label each file with its corpus.
    corpora = sorted((corpus["name"] for corpus in manifest.settings["corpora"]), key=len, reverse=True)
    listing = {}
    for pool in filter(None, (job.contents.read(name, Pool) for name in sample.pools)):
        for file in pool.files.values():
            corpus = next((name for name in corpora if file.label.startswith(f"{name}/")), "")
            listing[corpus, file.label.removeprefix(f"{corpus}/")] = file.tokens
    return listing


def _files_of(corpus: str, listing: Listing) -> dict[str, int]:
    return {file: tokens for (owner, file), tokens in listing.items() if owner == corpus}


def _named(files: list[str], state: str) -> str:
    more = ", …" if len(files) > _MOST_NAMES else ""
    return f"{len(files):,} file(s) are {state}: {', '.join(files[:_MOST_NAMES])}{more}"
