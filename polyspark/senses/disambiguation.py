"""From a span in an untagged sentence to a target and its sense."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count

from polyspark.errors import PolysparkError, did_you_mean
from polyspark.languages.lemmas import normal_form
from polyspark.languages.tagsets import WordClasses
from polyspark.languages.words import OFFSET_ADVICE, is_word
from polyspark.models.index.vocabulary import load_vocabulary
from polyspark.models.index.words import CLASSES, word
from polyspark.senses.forms import lemmas_by_form, possible_lemmas
from polyspark.senses.picking import Picker
from polyspark.senses.spans import checked_span
from polyspark.senses.targets import find_target
from polyspark.store.records import SampleRecord
from polyspark.store.senses import Sense, read_senses
from polyspark.store.shards import read_shards
from polyspark.store.skipgram_records import IndexRecord

_UNTAGGED = ""  # the corpus of a sentence whose words were looked up
_WORD = re.compile(r"\w+")


class Disambiguator:
    """Picks senses for spans in sentences that have no lemmas or tags, by what the sample knows of word forms."""

    def __init__(self, picker: Picker, sample: SampleRecord) -> None:
        self._folder, self._inventory, self._sample = picker.folder, picker.inventory, sample
        self._picker = picker.reading({_UNTAGGED: WordClasses("VERB", "NOUN", "ADJ", picker.inventory.pos)})

    def __call__(
        self, texts: Sequence[str], starts: Sequence[int], ends: Sequence[int], lemmas: Sequence[str | None]
    ) -> list[Sense]:
        """Return the sense of each span that a user gives. Where its lemma is None, the word form decides."""
        if not len(texts) == len(starts) == len(ends) == len(lemmas):
            given = f"{len(starts)}, {len(ends)} and {len(lemmas)}"
            raise PolysparkError(f"{len(texts)} texts need as many starts, ends and lemmas, not {given}")
        words = [self._checked_word(*span) for span in zip(texts, starts, ends, strict=True)]
        return self.pick(texts, [start for start, _ in words], [end for _, end in words], lemmas)

    def _checked_word(self, *span: Any) -> tuple[int, int]:
        """Return a span's offsets. Refuse one that is no word, unless it is a form that the corpus has in one."""
        text, start, end = checked_span(*span)
        form = text[start:end]
        is_inside = 0 <= start < end <= len(text) and form == form.strip()
        if not is_word(text, start, end) and not (is_inside and normal_form(form) in self._lemmas_by_form):
            raise PolysparkError(f"{start}:{end} is no word of {text[:80]!r}, but {form[:40]!r}; {OFFSET_ADVICE}")
        return start, end

    def pick(
        self, texts: Sequence[str], starts: Sequence[int], ends: Sequence[int], lemmas: Sequence[str | None]
    ) -> list[Sense]:
        """Return the sense of each span, which is known to be a word."""
        rows = [self._use(*use) for use in zip(texts, starts, ends, lemmas, strict=True)]
        if not rows:
            return []
        if self._picker.index:
            self._add_words(rows, self._picker.index)
        uses = pa.Table.from_pylist(rows)
        present = sorted({row["lemma"] for row in rows})
        tables = read_senses(self._folder, self._inventory, present, ["share", "label"])
        senses = {sense["sense_id"]: sense for table in tables for sense in table.to_pylist()}
        tags = self._picker.tags(uses, cpu_count()).to_pylist()
        dropped = [{"lemma": row["lemma"], "share": 0.0} for row in rows]
        return [Sense(**senses.get(tag["sense_id"], none) | tag) for tag, none in zip(tags, dropped, strict=True)]

    def _use(self, text: str, start: int, end: int, lemma: str | None) -> dict[str, Any]:
        """Return a span as a row of a table of uses, with its accents composed as a corpus's are."""
        lemma = self._lemma_of(text[start:end], text[end:]) if lemma is None else find_target(self._sample, lemma)
        if lemma not in self._inventory.verbs:
            raise PolysparkError(f"{self._inventory.model} has no sense of {lemma!r}")
        before, word, after = (
            unicodedata.normalize("NFC", part) for part in (text[:start], text[start:end], text[end:])
        )
        return {"lemma": lemma, "text": before + word + after, "start": len(before), "end": len(before + word)}

    def _lemma_of(self, form: str, after: str) -> str:
        with_form = self._lemmas_by_form.get(normal_form(form), [])
        candidates = possible_lemmas(with_form, self._sample.phrasal_verbs, form, after)
        if with_form and not candidates:
            raise PolysparkError(f"{form!r} is a form of {', '.join(with_form)} only, but no such particle follows it")
        if len(candidates) > 1:
            raise PolysparkError(
                f"{form!r} is a form of several targets: {', '.join(candidates)}; say which with lemma="
            )
        if not candidates:
            raise PolysparkError(
                f"{form!r} is no form of a target in this run's sample (if it is a rarer one, pass lemma=)"
                + did_you_mean(form, self._lemmas_by_form)
            )
        return candidates[0]

    @cached_property
    def _lemmas_by_form(self) -> dict[str, list[str]]:
        return lemmas_by_form(self._sample)

    def _add_words(self, rows: list[dict[str, Any]], index: IndexRecord) -> None:
        """Give each use its sentence's lemmas and tags: the corpus's own for a sampled context, or else a guess."""
        columns, sampled = ["corpus", "token", "lemmas", "tags"], {}
        texts = pa.array({row["text"] for row in rows})
        for lemma in {row["lemma"] for row in rows}:
            [contexts] = read_shards(self._folder, [self._sample.verbs[lemma].shard], ["text", "start", *columns])
            for context in contexts.filter(pc.field("text").isin(texts)).to_pylist():
                sampled[lemma, context["text"], context["start"]] = {name: context[name] for name in columns}
        for row in rows:
            row |= sampled.get((row["lemma"], row["text"], row["start"])) or self._look_up(row, index)

    def _look_up(self, row: dict[str, Any], index: IndexRecord) -> dict[str, Any]:
        """Guess a sentence's lemmas and tags: each word is read as the commonest that its spelling can be."""
        vocabulary = load_vocabulary(self._folder, index.vocabulary)

        def commonest(form: str) -> tuple[str, str]:
            readings = [(lemma, self._inventory.pos) for lemma in self._lemmas_by_form.get(normal_form(form), [])]
            readings += [(normal_form(form), word_class) for word_class in CLASSES]
            return min(readings, key=lambda pair: vocabulary.ids.get(word(*pair), len(vocabulary.ids)))

        before, after = (_WORD.findall(part) for part in (row["text"][: row["start"]], row["text"][row["end"] :]))
        lemmas, tags = zip(
            *map(commonest, before), (row["lemma"], self._inventory.pos), *map(commonest, after), strict=True
        )
        return {"corpus": _UNTAGGED, "token": len(before), "lemmas": lemmas, "tags": tags}
