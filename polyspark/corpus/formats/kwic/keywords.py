"""Finds the target that a concordance's keyword is a form of, with a dictionary in place of a tagger."""

import re
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from polyspark.corpus.formats.base import Source, UnreadableError
from polyspark.corpus.formats.kwic.lines import Line
from polyspark.languages.dictionary import headword, is_known, possible_headwords
from polyspark.languages.lemmas import corpus_lemma, normal_form
from polyspark.languages.phrasal import parts_of
from polyspark.languages.table import language_of, typed_lemma

_PUNCTUATION = r"""\s.,;:!?"“”„«»()\[\]{}…—–/"""
WORD = re.compile(rf"[^{_PUNCTUATION}]+")
TOKEN = re.compile(rf"{WORD.pattern}|\S")
_CLAUSE = re.compile(r"""[^.,;:!?"“”„«»()…—–]*""")
_CONJUNCTIONS = {"and", "or", "but", "und", "oder", "aber"}
_FARTHEST_PARTICLE = 6  # words after an English verb
_LONGEST_ENDING = 3  # letters of a lemma that its forms may lack

Span = tuple[int, int]


class Use(NamedTuple):
    """The word that a line is about."""

    lemma: str
    span: Span
    particle: Span | None = None


class Lemmatiser:
    """Gives the lines of one concordance their lemmas."""

    def __init__(self, source: Source) -> None:
        self._source, self._code = source, source.language
        self._targets = set(source.targets)
        self._language = language_of(source.language)

    def use_in(self, line: Line) -> Use:
        """Return a line's use of a target. If it has none, return its keyword under the likeliest lemma."""
        spans = [match.span() for match in WORD.finditer(line.text, line.start, line.end)] or [(line.start, line.end)]
        stated = self._stated_lemma(line)
        wanted = {stated} if stated else self._targets
        for span in reversed(spans):  # an auxiliary comes before its verb
            if use := self._use_at(line, span, wanted):
                return use
        form = line.text[slice(*spans[0])]
        return Use(stated or headword(form, self._code), spans[0])

    def _stated_lemma(self, line: Line) -> str | None:
        """Return the table's own lemma, without a word class such as that of `sing-v` or `sing_vb`."""
        written = re.sub(r"(?i)[-_.](v|n|j|a|vb|nn|jj|verb|noun|adj)$", "", line.lemma)
        lemma = corpus_lemma(typed_lemma(written, self._code, self._source.pos))
        phrasal = lemma and lemma.replace("_", " ")
        return phrasal if phrasal in self._targets else lemma

    def _use_at(self, line: Line, span: Span, wanted: set[str]) -> Use | None:
        form = line.text[slice(*span)]
        lemmas = possible_headwords(form, self._code)
        if self._source.pos == "verb" and (use := self._with_particle(line, span, lemmas, wanted)):
            return use
        found = lemmas & wanted or self._by_spelling(normal_form(form), wanted)
        if len(found) > 1:
            raise UnreadableError(
                f"row {line.row + 1}: {form!r} is a form of several targets: {', '.join(sorted(found))}; "
                "say which in a column headed lemma, or study them in separate runs"
            )
        return Use(min(found), span) if found else None

    def _with_particle(self, line: Line, span: Span, lemmas: frozenset[str], wanted: set[str]) -> Use | None:
        """Return the use of a target that is one of the lemmas with a particle later in the clause, if there is one."""
        is_separable = self._language.has_separable_particles
        if not is_separable and not self._language.phrasal_particles:
            return None
        clause = _CLAUSE.match(line.text, span[1])
        assert clause is not None
        words = list(WORD.finditer(line.text, *clause.span()))
        forms = [normal_form(word[0]) for word in words]
        for position, (word, form) in enumerate(zip(words, forms, strict=True)):
            ends_clause = forms[position + 1 : position + 2] in ([], *([each] for each in _CONJUNCTIONS))
            for lemma in sorted(lemmas):
                whole = form + lemma if is_separable else f"{lemma} {form}"
                if whole not in wanted:
                    continue
                # Within an English clause it may be a preposition, which matters only if the plain verb is wanted too.
                is_near = not is_separable and position < _FARTHEST_PARTICLE
                if (is_separable and ends_clause) or (is_near and (not position or ends_clause or lemma not in wanted)):
                    return Use(whole, span, word.span())
        return None

    def _by_spelling(self, form: str, wanted: set[str]) -> set[str]:
        """Return the targets with the longest stem in common with a form, if the dictionary does not know that."""
        if is_known(form, self._code):
            return set()
        shared = {lemma: Prefix.similarity(form, lemma) for lemma in wanted if not parts_of(lemma)[1]}
        near = {lemma for lemma, n in shared.items() if n >= max(len(lemma) - _LONGEST_ENDING, (len(lemma) + 1) // 2)}
        return {lemma for lemma in near if shared[lemma] == max(shared[each] for each in near)}
