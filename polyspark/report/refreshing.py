"""Brings report.html up to date after an edit, by replacing only the parts that the edit has changed."""

import re
from collections.abc import Sequence
from html import escape

from polyspark.report.payload import changed_parts
from polyspark.report.summary import edits_note
from polyspark.run import Run
from polyspark.store.fingerprint import fingerprint
from polyspark.store.records import REPORT

_PART = re.compile(r'(?<=<script type="application/octet-stream" id="part-)([\w-]+)">([^<]*)')
_NOTE = re.compile(r'(?<=<p id="edits" class="note">)[^<]*')


def published_page(run: Run) -> str | None:
    """Return report.html, if it is the very page that was published with this result."""
    page = run.folder.read(REPORT)
    return page.decode() if page and fingerprint(page) == run.manifest.report else None


def parts_in(page: str) -> dict[str, str]:
    """Return the packed data in a page, by the parts' names."""
    return dict(_PART.findall(page))


def refreshed_report(before: Run, after: Run, lemmas: Sequence[str]) -> bytes | None:
    """Return the page after an edit of some verbs. Return None if there is no page to start from."""
    page = published_page(before)
    if page is None or not _NOTE.search(page):
        return None
    parts = parts_in(page)
    parts |= changed_parts(after, parts, lemmas)
    page = _PART.sub(lambda match: f'{match[1]}">{parts[match[1]]}', page)
    return _NOTE.sub(lambda _: escape(edits_note(after)), page).encode()
