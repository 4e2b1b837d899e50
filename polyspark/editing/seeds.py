"""Reads a table of seeds: a lemma, a label and one or more example sentences on each row."""

import re
import unicodedata

from polyspark.errors import PolysparkError
from polyspark.io.tables import find_headers, read_cells
from polyspark.languages.dictionary import possible_headwords
from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import as_target, parts_of
from polyspark.languages.table import language_of, typed_lemma
from polyspark.store.edits import Edit, Example, NamedSense, checked_label
from polyspark.store.records import SampleRecord

_HEADINGS = {
    "lemma": r"(?i)lemma|head ?word|word|verb|target",
    "label": r"(?i)label|sense|meaning|gloss|definition",
    "example": r"(?i)(example|sentence|example[ _-]sentence)s?[ _-]?\d*",
}
_TITLE_ROWS = 30
_WORD = re.compile(r"\w+(?:-\w+)*")
_MARKED = re.compile(r"\[([^][\s][^][]*)\]")


def read_seeds(location: str, sample: SampleRecord) -> list[Edit]:
    """Return an edit for each lemma in a table. Nothing is returned unless every row makes sense."""
    seeds: dict[str, dict[str, NamedSense]] = {}
    labelled: dict[tuple[str, str], str] = {}
    for word, written_label, sentences in _rows(location):
        lemma = as_target(typed_lemma(word, sample.language), sample.phrasal_verbs)
        try:
            label = checked_label(written_label)
        except PolysparkError as error:
            raise PolysparkError(f"{location}: {error}") from error
        sense = seeds.setdefault(lemma, {}).setdefault(label.casefold(), NamedSense(label=label, examples=[]))
        for sentence in sentences:
            example = _example(location, lemma, sentence, sample)
            other = labelled.setdefault((lemma, example.key), label)
            if other.casefold() != label.casefold():
                raise PolysparkError(f"{location}: {sentence!r} is an example of both {other!r} and {label!r}")
            if example not in sense.examples:
                sense.examples.append(example)
    return [Edit.now("seed", lemma=lemma, senses=list(senses.values())) for lemma, senses in seeds.items()]


def _rows(location: str) -> list[tuple[str, str, list[str]]]:
    """Return each row's lemma, label and examples."""
    rows = read_cells(location)
    headers = [each for each in find_headers(rows, _HEADINGS, _TITLE_ROWS) if len(each.columns) == len(_HEADINGS)]
    if not headers:
        raise PolysparkError(f"{location}: a table of seeds needs a header with the columns lemma, label and example")
    header, found = headers[0], []
    for row in rows[header.number + 1 :]:
        if row == header.cells:  # as in tables that were joined
            continue
        if len(row) > len(header.cells):
            advice = "put a sentence that holds the separator in double quotes"
            raise PolysparkError(f"{location}: the row {row} has more cells than the header; {advice}")
        cells = row + [""] * len(header.cells)
        filled = {role: [cells[n] for n in columns if cells[n]] for role, columns in header.columns.items()}
        if lacking := [role for role, values in filled.items() if not values]:
            raise PolysparkError(f"{location}: the row {row} has no {lacking[0]}")
        found.append((filled["lemma"][0], filled["label"][0], filled["example"]))
    if not found:
        raise PolysparkError(f"{location}: there is no row below the header")
    return found


def _example(location: str, lemma: str, sentence: str, sample: SampleRecord) -> Example:
    """Return a sentence with the span of the word in square brackets, or else of its one form of the lemma."""
    text = unicodedata.normalize("NFC", " ".join(sentence.split()))
    marked = list(_MARKED.finditer(text))
    forms = [word for word in _WORD.finditer(text) if _is_form(word[0], lemma, sample)]
    # Brackets can also be a dictionary's own, as in "freeze [something]".
    chosen = [mark for mark in marked if not forms or any(form.start() == mark.start(1) for form in forms)]
    if len(chosen) == 1:
        [mark] = chosen
        word = mark[1].split(" ")[0]
        return Example(
            text=text[: mark.start()] + mark[1] + text[mark.end() :], start=mark.start(), end=mark.start() + len(word)
        )
    if len(forms) != 1:
        found = "several forms" if forms else "no known form"
        raise PolysparkError(f"{location}: {text!r} has {found} of {lemma!r}; put the word in [square brackets]")
    return Example(text=text, start=forms[0].start(), end=forms[0].end())


def _is_form(word: str, lemma: str, sample: SampleRecord) -> bool:
    sampled = sample.verbs[lemma].forms if lemma in sample.verbs else []
    headwords = possible_headwords(word, sample.language)
    if normal_form(word) in sampled or parts_of(lemma)[0] in headwords:
        return True
    is_separable = language_of(sample.language).has_separable_particles and lemma in sample.complex_verbs
    return is_separable and sample.complex_verbs[lemma].base in headwords
