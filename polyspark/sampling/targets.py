"""Which verbs a run is about."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass

from polyspark.config.settings import Targets
from polyspark.errors import PolysparkError
from polyspark.io.tables import read_rows
from polyspark.languages.lemmas import normal_form

_HEADINGS = ("lemma", "lemmas", "lemmata", "infinitive", "targets", "verb", "verbs", "verben", "noun", "nouns", "words")
_TITLE_ROWS = 5


@dataclass(frozen=True)
class TargetChoice:
    words: tuple[str, ...] | None  # None: any verb
    min_count: int
    min_count_complex: int

    def pick(self, counts: Mapping[str, int], complex_verbs: Container[str]) -> dict[str, int]:
        """The targets in order, with their counts."""
        found = {lemma: counts.get(lemma, 0) for lemma in self.words or sorted(counts)}
        return {
            lemma: count
            for lemma, count in found.items()
            if count >= (self.min_count_complex if lemma in complex_verbs else self.min_count)
        }


def choose_targets(settings: Targets, gold_words: Callable[[], Iterable[str]]) -> TargetChoice:
    words = {normal_form(word) for listed in settings.words for word in listed.split(",")} - {""}
    if settings.file:
        words |= _read_list(settings.file, settings.pos)
    if not words and settings.min_count is None:
        words = set(gold_words())
    least = settings.min_count or 0
    return TargetChoice(tuple(sorted(words)) or None, least, settings.min_count_complex or least)


def _read_list(location: str, pos: str) -> set[str]:
    rows = _below_header(read_rows(location), pos)
    words = set()
    for row in rows:
        cells = [cell for cell in row if any(map(str.isalpha, cell))]  # ranks and frequencies are no words
        if len(cells) > 1 and len(rows) > 1:
            raise PolysparkError(
                f"{location}: targets.file holds one word a line, but a line has {cells[:5]}; "
                "head the words' column 'lemma'"
            )
        words.update(cells)
    if not words:
        raise PolysparkError(f"{location}: targets.file holds no word")
    return words


def _below_header(rows: list[list[str]], pos: str) -> list[list[str]]:
    """Only the column that a header names, if there is one."""
    for number, row in reversed(list(enumerate(rows[:-1][:_TITLE_ROWS]))):
        if len(row) == 1 and pos == "noun" and not all(" " in title[0] for title in rows[:number]):
            continue  # in a list of nouns, `verb` may be one of them
        names = (*_HEADINGS, "word", "target") if len(row) > 1 else _HEADINGS  # alone, those two are verbs
        for name in filter(row.__contains__, names):
            column = [each[row.index(name) :][:1] for each in rows]
            if column.count([name]) == 1:  # else the column gives each word's part of speech
                return column[number + 1 :]
    return rows
