"""`polyspark gc`: frees the space that earlier results take."""

from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import DryRun, RunLocation


def gc(location: RunLocation, dry_run: DryRun = False) -> None:
    """Remove the files that polyspark wrote and no longer needs."""
    from polyspark.store.folder import RunFolder
    from polyspark.store.garbage import collect_garbage

    with errors_as_messages():
        garbage = collect_garbage(RunFolder.at(location), dry_run=dry_run)
    parts = f" and parts of {len(garbage.shrunk):,} more" if garbage.shrunk else ""
    done = "Would remove" if dry_run else "Removed"
    print(f"{done} {len(garbage.files):,} file(s){parts}, {garbage.size / 1e6:,.1f} MB")
