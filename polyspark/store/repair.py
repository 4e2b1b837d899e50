"""Finds a run's lost and damaged files, and clears the way for making them again.

A damaged file is deleted, so that it is simply lost. A record that needs a lost file then counts as not made, and a
rerun redoes that work as it would any other.
"""

import logging
from itertools import compress

import pyarrow as pa
import pyarrow.parquet as pq

from polyspark.store.contents import Contents, file_of
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.records import MANIFEST, REPORT, Manifest

_log = logging.getLogger(__name__)


def verify(folder: RunFolder) -> dict[str, str]:
    """Read every file of a run, and return those that are `missing` or `damaged`. Nothing is written."""
    folder.check()
    contents = Contents(folder)
    faults = contents.faults([MANIFEST]) | {name: "damaged" for name in contents.files if is_damaged(contents, name)}
    manifest = contents.manifest()
    if manifest and "evaluate" in manifest.stages:
        if not folder.exists(REPORT):
            faults[REPORT] = "missing"
        elif manifest.report and not has_report(folder, manifest):
            faults[REPORT] = "damaged or out of date"
    return dict(sorted(faults.items()))


def has_report(folder: RunFolder, manifest: Manifest) -> bool:
    """Return whether report.html is the very page that was published with the manifest."""
    return fingerprint(folder.read(REPORT) or b"") == manifest.report


def remove_damaged(contents: Contents, *, thorough: bool) -> None:
    """Delete the damaged files among those written since the last publication or, if `thorough`, among all."""
    suspects = set(contents.files) - {MANIFEST}
    if not thorough:
        suspects = {name for name in suspects if contents.modified(name) >= contents.modified(MANIFEST)}
        suspects -= _complete_tables_of_unfinished_commands(contents, suspects)
    contents.read_all(name for name in suspects if name.endswith(".json"))
    contents.delete([name for name in sorted(suspects) if is_damaged(contents, name)])
    faults = contents.faults([MANIFEST]) if contents.manifest() else {}
    if faults:
        _log.warning("%s file(s) of the run are lost or damaged (first: %s)", f"{len(faults):,}", next(iter(faults)))


def _complete_tables_of_unfinished_commands(contents: Contents, names: set[str]) -> set[str]:
    """Return those of the files that are tables which an interrupted command has written to their end.

    It may have written gigabytes, so only their footers are read. Their checksums are tested when they are next used.
    """
    if not contents.unfinished:
        return set()
    begun = min(map(contents.modified, contents.unfinished))
    published = set(map(file_of, contents.needed_by([MANIFEST])))
    tables = [name for name in names - published if name.endswith(".parquet") and contents.modified(name) >= begun]
    has_footer = contents.folder.map(contents.folder.has_parquet_footer, tables)
    return set(compress(tables, has_footer))


def forget_broken_work(contents: Contents) -> None:
    """Delete the markers of the tasks whose files are lost, so that those tasks run again."""
    contents.read_all(contents.markers)
    contents.delete([name for name in contents.markers if contents.faults([name])])


def is_damaged(contents: Contents, name: str) -> bool:
    """Read a file to its end, and return whether it fails to make sense. A failure to reach it is an error."""
    if name.endswith(".json"):
        return not contents.is_readable(name)
    content = contents.folder.require(name)
    if name.startswith(("contexts/", "listings/")):  # they are named by their content
        return not name.endswith(f"/{fingerprint(content)}.parquet")
    try:
        parquet = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        for group in range(parquet.num_row_groups):
            table = parquet.read_row_group(group)
            table.validate(full=True)
            if len(table) != parquet.metadata.row_group(group).num_rows:
                return True
    except (OSError, ValueError, pa.ArrowException):
        return True
    return False
