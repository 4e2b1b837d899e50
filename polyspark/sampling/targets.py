"""Which verbs a run is about."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass

from polyspark.config import Targets
from polyspark.corpus.lemmas import normal_form
from polyspark.errors import PolysparkError
from polyspark.wordlists import read_rows

_HEADERS = {"lemma", "lemmas", "target", "targets", "verb", "verbs", "words"}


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
    words = {normal_form(word) for word in settings.words} - {""}
    if settings.file:
        words |= _read_list(settings.file)
    if not words and settings.min_count is None:
        words = set(gold_words())
    least = settings.min_count or 0
    return TargetChoice(tuple(sorted(words)) or None, least, settings.min_count_complex or least)


def _read_list(location: str) -> set[str]:
    rows = [[cell for cell in row if cell] for row in read_rows(location)]
    # `target` is a verb too, so it is a header only above further columns.
    if len(rows) > 1 and rows[0][0] in _HEADERS and (rows[0][0] != "target" or len(rows[0]) > 1):
        rows = rows[1:]
    words = set()
    for row in rows:
        cells = [cell for cell in row if any(map(str.isalpha, cell))]  # ranks and frequencies are no words
        if len(cells) > 1:
            raise PolysparkError(f"{location}: targets.file holds one word a line, but a line has {cells[:5]}")
        words.update(cells)
    if not words:
        raise PolysparkError(f"{location}: targets.file holds no word")
    return words
