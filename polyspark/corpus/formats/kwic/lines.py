"""Reads a concordance's rows as sentences, each with the span of its keyword."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from polyspark.config.corpus import Corpus
from polyspark.corpus.formats.base import Source, UnreadableError
from polyspark.corpus.formats.kwic import columns
from polyspark.corpus.formats.kwic.columns import LAYOUTS, MARKED_WORD, Roles
from polyspark.corpus.formats.sentences import single_spaced
from polyspark.io.sheets import Row, Sheet, data_rows, read_sheet
from polyspark.languages.words import OFFSET_ADVICE, is_word

_ROWS_LOOKED_AT = 100
_STRUCTURE = re.compile(r"</?(?:s|p|g|doc|text)(?: [^<>]*)?/?>")  # which Sketch Engine leaves in a line
_TAG_AFTER_WORD = re.compile(r"(?<=\S)(?:/[^\s/]+)??[_/][A-Z][A-Z0-9$-]*[A-Z0-9$](?:/\S+)?(?!\S)|(?<=[^\w\s])_\S+")
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")  # keeps a spreadsheet from running the cell
_NUMBER = r"(\d{1,9}(?:[.,]\d+)?(?:[eE]\+?\d\d?)?)"
_OFFSETS = re.compile(rf"[(\[]?{_NUMBER} *[-:,; ] *{_NUMBER}[)\]]?")
_PUNCTUATION = """.,;:!?"“”„«»‚‘›‹()[]…-–—*"""
_CLOSING = tuple(",.;:!?)]")


class Line(NamedTuple):
    """A line of a concordance. `text[start:end]` is its keyword, which may be several words."""

    row: int  # in the sheet, from 0
    text: str
    start: int
    end: int
    lemma: str  # empty unless the table has a column for it
    document: str
    metadata: dict[str, str]  # the other columns, by heading


class ConcordanceTable:
    """One file's table, with the roles of its columns."""

    def __init__(self, source: Source) -> None:
        self._source = source
        is_header = partial(columns.is_header, text_column=source.corpus.text_column)
        self.sheet = read_sheet(source.location, source.chunks, is_header)
        self._first_rows = [cells for _, cells in islice(data_rows(self.sheet, source.location), _ROWS_LOOKED_AT)]
        self._roles = _roles_in(self.sheet, self._first_rows, source.corpus) if self._first_rows else {}

    def lines(self) -> Iterator[Line]:
        """Yield a line for each row that has a keyword, and count the others."""
        roles, source = self._roles, self._source
        width = max(map(len, self.sheet.rows), default=0)
        others = self._other_columns(width)
        for number, written in data_rows(self.sheet, source.location):
            cells = list(map(_composed, written))
            cells += [""] * (max(width, *roles.values()) + 1 - len(cells))
            cell = {role: cells[position] for role, position in roles.items()}
            parts = self._parts(number, cell)
            if parts is None or not parts[1].strip():
                source.skipped.add("concordance rows without a keyword", 1, f"{source.name}, row {number + 1}")
                continue
            metadata = {heading: cells[position] for heading, position in others.items()}
            yield Line(
                number, *_joined(*parts), cell.get("lemma", ""), single_spaced(cell.get("document", "")), metadata
            )

    def _other_columns(self, width: int) -> dict[str, int]:
        """Return the position of each column that is no part of the lines themselves, by a name of its own."""
        has_three_parts = columns.has_three_parts(self._roles)
        of_lines = ("left", "keyword", "right") if has_three_parts else ("sentence", "keyword", "start", "end", "span")
        taken = {self._roles.get(role) for role in (*of_lines, "lemma")}
        header = self._source.corpus.own_columns if self.sheet.header is None else self.sheet.rows[self.sheet.header]
        others: dict[str, int] = {}
        for position in sorted(set(range(width)) - taken):
            heading = _composed("".join(header[position : position + 1]).strip())
            if heading or any("".join(row[position : position + 1]) for row in self._first_rows):
                is_usable = heading and heading not in others
                others[heading if is_usable else f"column {position + 1}"] = position
        return others

    def _parts(self, number: int, cell: dict[str, str]) -> tuple[str, str, str] | None:
        """Return what stands before a row's keyword, the keyword, and what follows it."""
        if columns.has_three_parts(self._roles):
            return _spaced(cell["left"], cell["keyword"], cell["right"])
        if columns.has_offsets(self._roles):
            untrimmed = "".join(self.sheet.rows[number][self._roles["sentence"] :][:1])
            offsets = cell["span"] if "span" in cell else f"{cell['start']} {cell['end']}"
            return (
                _cut_at(untrimmed, offsets, cell.get("keyword", ""), number)
                if offsets.strip() and cell["sentence"]
                else None
            )
        sentence = _FORMULA_GUARD.sub("", cell["sentence"])
        if marked := MARKED_WORD.search(sentence):
            return sentence[: marked.start()], marked[marked.lastindex or 0], sentence[marked.end() :]
        return _cut_around(sentence, cell.get("keyword", ""), number)


def _roles_in(sheet: Sheet, rows: list[Row], corpus: Corpus) -> Roles:
    """Return the roles of the columns: as the corpus names them, or else by their headings, or else by their cells."""
    if corpus.own_columns:
        roles = {role: corpus.columns.index(role) for role in columns.HEADINGS if role in corpus.columns}
    elif sheet.header is not None:
        roles = columns.roles_by_heading(sheet.rows[sheet.header], corpus.text_column)
    else:
        roles = columns.roles_by_content(rows)
    if columns.marks_words(roles, rows):
        return roles
    if "sentence" in roles:
        raise UnreadableError(
            "no column says which word of each sentence is meant; add one headed keyword, or two headed start and "
            "end, or have the sentences tagged with format: text and text_column"
        )
    first = [cell[:30] for cell in rows[0][:10]]
    raise UnreadableError(
        f"its columns cannot be told from the first row, {first}; a concordance has {LAYOUTS}. "
        "Head them so, or name them in order, as in columns: [document, left, keyword, right]"
    )


def _spaced(left: str, keyword: str, right: str) -> tuple[str, str, str]:
    """Return a line's three cells with the spaces between them, and without what the concordancer has added."""
    cells = [_FORMULA_GUARD.sub("", cell) for cell in (left, keyword, right)]
    if marked := MARKED_WORD.fullmatch(keyword):
        cells[1] = marked[marked.lastindex or 0]
    if _TAG_AFTER_WORD.search(cells[1]):
        cells = [_TAG_AFTER_WORD.sub("", cell) for cell in cells]
    left, keyword, right = (_STRUCTURE.sub(" ", cell).strip() for cell in cells)
    return f"{left} ", keyword, right if right.startswith(_CLOSING) else f" {right}"


def _cut_at(sentence: str, offsets: str, keyword: str, number: int) -> tuple[str, str, str]:
    """Return a sentence cut at its offsets. One wrong pair casts doubt on all, so it stops the run."""
    match = _OFFSETS.fullmatch(offsets)
    numbers = [float(each.replace(",", ".")) for each in match.groups()] if match else []
    if not numbers or not all(each.is_integer() for each in numbers):
        raise UnreadableError(f"row {number + 1}: its offsets, {offsets[:40]!r}, are not two whole numbers")
    start, end = map(int, numbers)
    written = _FORMULA_GUARD.sub("", sentence)
    # Saving a table can change its line breaks, accents and spaces after the offsets were counted.
    for text in (written, written.replace("\n", "\r\n"), _composed(written), written.lstrip()):
        if _holds_word(text, start, end) or (keyword and text[start:end] == keyword):
            return text[:start], text[start:end], text[end:]
    raise UnreadableError(
        f"row {number + 1}: {start}:{end} is {written[start:end][:40]!r}, and no word of {written[:80]!r}; "
        + OFFSET_ADVICE
    )


def _holds_word(sentence: str, start: int, end: int) -> bool:
    """Return whether a span is a word, with any punctuation that a tokenizer has left on it."""
    span = sentence[start:end]
    inner = span.strip(_PUNCTUATION)
    inner_start = start + span.find(inner)
    return end <= len(sentence) and is_word(sentence, inner_start, inner_start + len(inner))


def _cut_around(sentence: str, keyword: str, number: int) -> tuple[str, str, str] | None:
    """Return a sentence cut around the one place where its keyword stands; None if the row lacks either."""
    if not keyword or not sentence:
        return None
    found = re.finditer(re.escape(keyword), sentence, re.IGNORECASE)
    spans = [match.span() for match in found if is_word(sentence, *match.span())]
    if len(spans) != 1:
        raise UnreadableError(
            f"row {number + 1}: the keyword {keyword[:40]!r} stands {len(spans)} times in {sentence[:80]!r}; "
            "mark the word that is meant as <<word>>, or have all uses found with format: text and text_column"
        )
    [(start, end)] = spans
    return sentence[:start], sentence[start:end], sentence[end:]


def _joined(before: str, keyword: str, after: str) -> tuple[str, int, int]:
    """Return the text of a line, with single spaces and composed accents, and the span of its keyword."""
    before, keyword, after = map(_composed, (before, keyword.strip(), after))
    end = len(single_spaced(before + keyword))
    return single_spaced(before + keyword + after), end - len(single_spaced(keyword)), end


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
