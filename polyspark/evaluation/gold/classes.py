"""Reads classes of verbs from a table, in any of the layouts in which people keep them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from polyspark.errors import PolysparkError
from polyspark.io.tables import Header, find_headers, read_cells
from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import as_target

# Not just any word may stand before `verbs`, as `motion verbs` is the name of a class.
_VERB_HEADING = (
    r"((english|german|target|base|member|class|verb|list of)[ _-])?"
    r"(verb(s|en)?|lemma(s|ta)?|words?|w[oö]rt(er)?|members?|items?|infinitive?s?|predicates?|nouns?)[ _]?(\d*|list)"
)
_CLASS_HEADING = (
    r".*(class(es)?|klassen?|clusters?|groups?|gruppen?|categor(y|ies)|kategorien?|frames?|types?|fields?|gold)"
    r"[ _-]?(id|label|name|no\.?|nr\.?|number)?"
)
_ID_HEADING = r"(id|label|name|no\.?|nr\.?|number)?"
_HEADINGS = {"verbs": _VERB_HEADING, "class": _CLASS_HEADING, "id": _ID_HEADING}
_TITLE_WORD = re.compile(r"[ck]las|cluster|group|gruppe|categor|verb|lemma|gold|\b(id|nr)\b")
_TITLE_ROWS = 5
_CLASS_AND_VERB = re.compile(r"[^\d,:]+[,:] ?\w|\d+,\w")  # in one cell, as in `motion: run`
_LIST_MARK = re.compile(r"[,;|/]")
# With one of these, several words in a cell are one verb: `give up`, `sich freuen`.
_PARTICLES = {
    *("about", "across", "after", "along", "apart", "around", "aside", "at", "away", "back", "by", "down", "for"),
    *("forward", "from", "in", "into", "of", "off", "on", "oneself", "out", "over", "se", "sich", "through", "to"),
    *("together", "up", "upon", "with"),
}

Row = tuple[str, list[str]]  # a class's id, and cells of verbs


@dataclass(frozen=True)
class VerbClasses:
    """A gold set of classes, or a clustering. A verb may be in several."""

    name: str
    classes: tuple[tuple[str, ...], ...]
    labels: tuple[str, ...] = field(default=(), compare=False)  # the classes' ids, where they come from a file

    @property
    def words(self) -> list[str]:
        """The verbs that are in any class."""
        return sorted({verb for members in self.classes for verb in members})

    def with_phrasal_verbs(self, phrasal_verbs: Sequence[str]) -> "VerbClasses":
        """Return the set with these phrasal verbs spelled as the targets are."""
        classes = ({as_target(verb, phrasal_verbs) for verb in members} for members in self.classes)
        return replace(self, classes=tuple(tuple(sorted(members)) for members in classes))


def read_classes(location: str, name: str | None = None) -> VerbClasses:
    """Read a table with a class a line, or with a line for each verb of a class. Equal ids are one class."""
    # A row of one cell is a title or an empty class.
    table = [list(map(normal_form, row)) for row in read_cells(location, spaces_separate=True) if len(row) > 1]
    rows = _by_header(table)
    if rows is None:
        rows = _without_header(table, location)
    classes: dict[str, set[str]] = {}
    for label, verbs in _with_lists_split(_with_ids_unified(rows), location):
        not_words = [verb for verb in verbs if not any(map(str.isalpha, verb))]
        if not_words:
            raise PolysparkError(
                f"{location}: each line must hold a class's id and then its verbs, "
                f"but the line that starts with {label!r} has {not_words[0]!r}"
            )
        if not label:
            raise PolysparkError(f"{location}: the line with {verbs[0]!r} has no class id")
        classes.setdefault(label, set()).update(verbs)
    if not classes:
        raise PolysparkError(f"{location}: no classes; each line must hold a class's id and then its verbs")
    return VerbClasses(name or location, tuple(tuple(sorted(verbs)) for verbs in classes.values()), tuple(classes))


def _by_header(table: list[list[str]]) -> list[Row] | None:
    """Return the rows below a header that names the columns of class and verbs, in any order; None without one."""
    for header in find_headers(table, _HEADINGS, _TITLE_ROWS):
        class_column = _class_column(header)
        if class_column is None:
            continue
        verb_columns = header.columns["verbs"]
        lines = table[header.number + 1 :]
        rows = [row for cells in lines for row in _rows_of(cells, header.cells, class_column, verb_columns)]
        return _with_labels_split(rows) if verb_columns[0] < class_column else rows
    return None


def _class_column(header: Header) -> int | None:
    """Return the column that holds the classes, or None if the row does not head verbs and classes after all."""
    of_verbs, of_classes, of_ids = (header.columns.get(role, []) for role in ("verbs", "class", "id"))
    if not of_verbs:
        return None
    # In a class such as `naming, label, word`, verbs only look like headings.
    if any(column not in of_classes + of_ids for column in range(of_verbs[0])):
        return None
    candidates = [column for column in of_classes + of_ids if column not in of_verbs]
    if candidates:
        return candidates[0]
    is_verb_and_one_more = of_verbs == [0] and len(header.cells) == 2
    return 1 if is_verb_and_one_more else None


def _rows_of(cells: list[str], header: list[str], class_column: int, verb_columns: list[int]) -> list[Row]:
    """Return one line's classes with their verbs. Cells without a heading go on from the last that has one."""
    cells = cells + [""] * (len(header) - len(cells))
    unheaded = [cells[column] for column in range(1, len(cells)) if column >= len(header) or not header[column]]
    verbs = [cells[column] for column in verb_columns]
    if class_column < verb_columns[0]:
        return [(cells[class_column], verbs + unheaded)]
    return [(label, verbs) for label in [cells[class_column], *filter(None, unheaded)]]


def _with_labels_split(rows: list[Row]) -> list[Row]:
    """Return a row for each class, where a verb's cell lists several.

    A name can hold a comma too, so a cell counts as a list only if one of its items also stands in another cell.
    """
    items = {label: _items(label) for label, _ in rows}
    cells_with = Counter(item for each in items.values() for item in set(each))
    lists = {label: each for label, each in items.items() if any(cells_with[item] > 1 for item in each)}
    return [(item, verbs) for label, verbs in rows for item in lists.get(label, [label])]


def _without_header(table: list[list[str]], location: str) -> list[Row]:
    """Take the first column for the ids, unless the table itself speaks against that."""
    numbered = [row[0].isdecimal() for row in table]
    mostly_numbered = 2 * sum(numbered) > len(table)
    first = numbered.index(True) if mostly_numbered else 0
    for row in table[:first]:
        if not _TITLE_WORD.search(" ".join(row)):
            raise PolysparkError(
                f"{location}: the classes are numbered, but the line {row[:4]} is not; "
                "number it, or start it with '# ' if it is a title"
            )
    if table and all(_CLASS_AND_VERB.match(row[0]) for row in table):
        raise PolysparkError(
            f"{location}: {table[0][0]!r} looks like a class and its first verb; "
            "separate them by a tab or a semicolon, and the verbs by commas"
        )
    is_pairs = not any(numbered) and all(len(row) == 2 for row in table)
    if is_pairs and len({row[1] for row in table}) < len({row[0] for row in table}):
        raise PolysparkError(
            f"{location}: the first column has more distinct values than the second, so it may hold the verbs "
            "and not the classes; head the columns 'verb' and 'class'"
        )
    return [(label, cells) for label, *cells in table[first:]]


def _with_ids_unified(rows: list[Row]) -> list[Row]:
    """Return the rows with each id in its first spelling. A full stop or full-width letters make no other class."""
    first_spellings: dict[str, str] = {}
    unified = []
    for label, cells in rows:
        plain = unicodedata.normalize("NFKC", label).rstrip(".")
        unified.append((first_spellings.setdefault(plain, label), cells))
    return unified


def _with_lists_split(rows: list[Row], location: str) -> list[Row]:
    """Return the rows with a verb in each cell, where a cell held a list of them."""
    split = [(label, [verb for cell in cells for verb in _items(cell)]) for label, cells in rows]
    split = [(label, verbs) for label, verbs in split if verbs]
    labels_repeat = len(dict(split)) < len(split)
    if labels_repeat or any(len(verbs) > 1 for _, verbs in split):
        return split
    # Each class has a single cell, so spaces are all that can separate its verbs.
    spaced = [(label, cell.split()) for label, [cell] in split]
    for label, words in spaced:
        if len(words) > 1 and _PARTICLES.intersection(words):
            raise PolysparkError(
                f"{location}: cannot tell where each verb ends in the class {label!r}, {' '.join(words)!r}; "
                "put commas between the verbs"
            )
    return spaced


def _items(cell: str) -> list[str]:
    """Return the items of a list in one cell, without the brackets and quotes that programs write around them."""
    is_bracketed = cell.startswith(("[", "{")) and cell.endswith(("]", "}"))
    items = [item.strip() for item in _LIST_MARK.split(cell[1:-1] if is_bracketed else cell)]
    items = [item.strip("'\"") for item in items] if is_bracketed else items
    return [item for item in items if item]
