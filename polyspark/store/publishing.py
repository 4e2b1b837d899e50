"""Publishes a manifest together with the page that shows its result."""

from contextlib import suppress

from polyspark.errors import PolysparkError
from polyspark.io.whole_files import draft_name
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.lock import Writer
from polyspark.store.records import REPORT, Manifest


def publish_with_page(folder: RunFolder, writer: Writer, manifest: Manifest, page: bytes) -> None:
    """The page is written first, so that a failure publishes nothing, but gets its name only after the manifest."""
    draft = draft_name()
    manifest.report = fingerprint(page)
    folder.write(draft, page)
    try:
        writer.publish(manifest.model_dump_json().encode())
        folder.move(draft, REPORT)
    except BaseException:
        with suppress(PolysparkError):
            folder.delete(draft)
        raise
