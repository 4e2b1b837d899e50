"""Which verbs a run is about."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from polyspark.config.settings import Targets
from polyspark.errors import PolysparkError
from polyspark.io.tables import find_headers, read_cells
from polyspark.languages.phrasal import as_target, phrasal_verbs_among
from polyspark.languages.table import language_of, typed_lemma

_HEADINGS = ("lemma", "lemmas", "lemmata", "infinitive", "targets", "verb", "verbs", "verben", "noun", "nouns", "words")
_HEADINGS_AMONG_OTHERS = ("word", "target")  # alone in their line, these two are verbs
_TITLE_ROWS = 5


@dataclass(frozen=True)
class TargetChoice:
    """The words that a run asks for, and how often one must occur to become a target."""

    words: tuple[str, ...] | None  # None: any verb
    min_count: int
    min_count_complex: int
    phrasal_verbs: tuple[str, ...] = ()  # among the words

    def pick(self, counts: Mapping[str, int], complex_verbs: Container[str]) -> dict[str, int]:
        """Return the targets in order, with their counts."""
        found = {lemma: counts.get(lemma, 0) for lemma in self.words or sorted(counts)}
        return {
            lemma: count
            for lemma, count in found.items()
            if count >= (self.min_count_complex if lemma in complex_verbs else self.min_count)
        }


def choose_targets(settings: Targets, gold_words: Callable[[], Iterable[str]], language: str = "und") -> TargetChoice:
    """Return the targets that the settings ask for. If they name neither words nor a count, the gold's are taken."""
    particles = language_of(language).phrasal_particles
    spell = partial(typed_lemma, language=language, pos=settings.pos)
    words = {spell(word) for listed in settings.words for word in listed.split(",")} - {""}
    if settings.file:
        words |= _read_list(settings.file, settings.pos, spell)
    if not words and settings.min_count is None:
        words = set(gold_words())
    phrasal_verbs = phrasal_verbs_among(words, particles) if settings.pos == "verb" else ()
    words = {as_target(word, phrasal_verbs) for word in words}
    least = settings.min_count or 0
    return TargetChoice(tuple(sorted(words)) or None, least, settings.min_count_complex or least, phrasal_verbs)


def _read_list(location: str, pos: str, spell: Callable[[str], str]) -> set[str]:
    """Return the words in a file that has one in each line, or all of them in a single line."""
    rows = _words_column([list(map(spell, row)) for row in read_cells(location)], pos)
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


def _words_column(rows: list[list[str]], pos: str) -> list[list[str]]:
    """Return the column that a header gives to the words, without the header; all the rows if there is none."""
    headings = {heading: heading for heading in (*_HEADINGS, *_HEADINGS_AMONG_OTHERS)}
    # The lowest is tried first, as a title above it can be such a word too.
    for header in reversed(find_headers(rows[:-1], headings, _TITLE_ROWS)):
        is_alone = len(header.cells) == 1
        follows_only_titles = all(" " in row[0] for row in rows[: header.number])
        if is_alone and pos == "noun" and not follows_only_titles:
            continue  # in a list of nouns, `verb` may be one of them
        for heading, [position, *_] in header.columns.items():
            if is_alone and heading in _HEADINGS_AMONG_OTHERS:
                continue
            column = [row[position : position + 1] for row in rows]
            if column.count([heading]) == 1:  # else the column gives each word's part of speech
                return column[header.number + 1 :]
    return rows
