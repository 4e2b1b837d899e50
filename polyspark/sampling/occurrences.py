"""Counts every verb in a block, and writes out the targets' uses that may be sampled.

Here and in all later stages, "verb" stands for a word of the targets' part of speech.
"""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyspark.compute.compiling import compiled
from polyspark.compute.simd_bytes import Bytes
from polyspark.corpus.block import FIRST_TOKEN, FORM, LEMMA, TAG, TEXT_START, Block
from polyspark.corpus.bytewise import mix
from polyspark.corpus.memo import Memo, tag_memo
from polyspark.corpus.spans import Rows, Table
from polyspark.corpus.splits import Split
from polyspark.errors import PolysparkError
from polyspark.languages.lemmas import corpus_lemma, normal_form
from polyspark.sampling.cutoffs import Cutoffs
from polyspark.sampling.reservoir import CANDIDATES, NO_CUTOFF
from polyspark.store.fingerprint import seed_for
from polyspark.store.skipped import Skipped

Integers = NDArray[np.int64]

_LONGEST_SENTENCE, _TEXT_AT_ONCE = 1 << 20, 8 << 20
_NO_LEMMA = -1
_NO_TARGET = -1


class OccurrenceFinder:
    def __init__(
        self, targets: Collection[str] | None, seed: int, most: int | None = None, cutoffs: Mapping[str, int] = {}
    ) -> None:
        """It gives all uses, or at least each verb's `most` with the smallest ids, up to the `cutoffs`."""
        self._targets, self._seed, self._known_cutoffs = None if targets is None else set(targets), seed, cutoffs
        self._numbers: dict[str, int] = {}
        self._written_lemmas = Memo(self._number)
        self._is_verb: dict[str, Memo] = {}
        # By the lemmas' numbers.
        self._lemmas: list[str] = []
        self._seeds, self._counts, self._cutoffs = np.zeros(0, np.int64), np.zeros(0, np.int64), Cutoffs(most)
        self.verb_tokens = 0
        self._separated: dict[str, str] = {}

    def candidates(self, block: Block, split: Split, skipped: Skipped) -> Iterator[tuple[Integers, pa.Table]]:
        """With their tokens, in parts of bounded size: each use holds its sentence."""
        tokens, numbers = self._find(block, split, skipped)
        self._counts += np.bincount(numbers, minlength=len(self._counts))
        if block.particles is not None:
            self._note_separations(block, tokens, numbers)
        targets = self._cutoffs.ids[numbers] != _NO_TARGET
        tokens, numbers = tokens[targets], numbers[targets]
        sentences = block.sentence_of(tokens)
        ids = _context_ids(block.text, block.tokens, block.sentences, tokens, sentences, self._seeds[numbers])
        sizes = np.diff(block.sentences[:, TEXT_START])[sentences]
        if sizes.max(initial=0) > _LONGEST_SENTENCE:
            raise PolysparkError(
                f"{split.file.location}: a sentence is longer than the limit of 1 MB; are the sentence ends marked?"
            )
        if len(wanted := self._cutoffs.admit(numbers, ids)):
            for rows in np.split(wanted, np.flatnonzero(np.diff(np.cumsum(sizes[wanted]) // _TEXT_AT_ONCE)) + 1):
                yield tokens[rows], self._table(block, split, tokens[rows], numbers[rows], ids[rows])

    def _table(self, block: Block, split: Split, tokens: Integers, numbers: Integers, ids: Integers) -> pa.Table:
        sentences = block.sentence_of(tokens)
        starts, ends = _character_spans(block.text, block.tokens, block.sentences, tokens, sentences)
        particles = np.full(len(tokens), -1) if block.particles is None else block.particles[tokens]
        whole = particles < 0
        particle_spans = _character_spans(
            block.text, block.tokens, block.sentences, np.where(whole, tokens, particles), sentences
        )
        present, positions = np.unique(numbers, return_inverse=True)
        documents = block.documents(sentences)
        columns = {
            "lemma": pa.array([self._lemmas[number] for number in present.tolist()], pa.string()).take(positions),
            "context_id": ids,
            "corpus": pa.repeat(split.file.corpus.name, len(ids)),
            "file": pa.repeat(split.file.name, len(ids)),
            "document": documents,
            "origin": pa.repeat(split.file.key, len(ids)),
            "split": pc.if_else(documents.is_null(), split.key, ""),
            "text": block.texts(sentences),
            "start": starts,
            "end": ends,
            "particle_start": pa.array(particle_spans[0], mask=whole),
            "particle_end": pa.array(particle_spans[1], mask=whole),
            "token": (tokens - block.sentences[sentences, FIRST_TOKEN]).astype(np.int32),
            "lemmas": block.joined(LEMMA, sentences),
            "tags": block.joined(TAG, sentences),
        }
        return pa.table(columns, CANDIDATES)

    def take_counts(self) -> list[tuple[str, int, str]]:
        """Since the last call: each verb, its count, and its particle if it was seen in two parts."""
        counts = {self._lemmas[number]: int(self._counts[number]) for number in np.flatnonzero(self._counts)}
        separated, self._separated, self._counts[:] = self._separated, {}, 0
        return [(lemma, count, separated.get(lemma, "")) for lemma, count in counts.items()]

    def _find(self, block: Block, split: Split, skipped: Skipped) -> tuple[Integers, Integers]:
        """The verb tokens, and the number of each one's lemma."""
        pattern = split.file.word_classes.target
        if pattern not in self._is_verb:
            self._is_verb[pattern] = tag_memo(pattern)
        verbs = np.flatnonzero(self._is_verb[pattern].over(block.spans(TAG)) > 0)
        self.verb_tokens += len(verbs)
        lemmas = block.spans(LEMMA).take(verbs)
        numbers = self._written_lemmas.over(lemmas)
        if new := self._lemmas[len(self._seeds) :]:
            wanted = [self._targets is None or lemma in self._targets for lemma in new]
            seeds = [seed_for(self._seed, lemma) if target else 0 for lemma, target in zip(new, wanted, strict=True)]
            cutoffs = [self._known_cutoffs.get(lemma, NO_CUTOFF) for lemma in new]
            self._seeds = np.append(self._seeds, seeds)
            self._cutoffs.add_verbs(np.where(wanted, cutoffs, _NO_TARGET).tolist())
            self._counts = np.append(self._counts, [0] * len(new))

        empty = lemmas.table[:, FORM] == lemmas.table[:, FORM + 1]
        skipped.add(f"{split.file.pos}s with an unknown lemma", int(np.sum(numbers == _NO_LEMMA)), split.file.name)
        skipped.add(f"{split.file.pos}s with an empty form", int(np.sum(empty & (numbers >= 0))), split.file.name)
        found = (numbers >= 0) & ~empty
        return verbs[found], numbers[found]

    def _note_separations(self, block: Block, tokens: Integers, numbers: Integers) -> None:
        assert block.particles is not None
        apart = np.flatnonzero(block.particles[tokens] >= 0)
        forms = block.spans(FORM).strings(block.particles[tokens[apart]]).to_pylist()
        for number, form in set(zip(numbers[apart].tolist(), forms, strict=True)):
            particle = normal_form(form)
            self._separated[self._lemmas[number]] = max(particle, self._separated.get(self._lemmas[number], ""))

    def _number(self, written: str) -> int:
        lemma = corpus_lemma(written)
        if lemma is None:
            return _NO_LEMMA
        if lemma not in self._numbers:
            self._numbers[lemma] = len(self._lemmas)
            self._lemmas.append(lemma)
        return self._numbers[lemma]


@compiled
def _context_ids(
    text: Bytes, token_table: Table, sentence_table: Table, tokens: Rows, sentences: Rows, seeds: Integers
) -> Integers:
    """A hash of the sentence (FNV-1a), the verb's seed and the token's span, less its sign bit."""
    ids = np.empty(len(tokens), np.int64)
    sentence_hash = np.uint64(0)
    for i in range(len(tokens)):
        start, end = sentence_table[sentences[i], TEXT_START], sentence_table[sentences[i] + 1, TEXT_START]
        if i == 0 or sentences[i] != sentences[i - 1]:
            sentence_hash = np.uint64(0xCBF29CE484222325)
            for byte in text[start:end]:
                sentence_hash = (sentence_hash ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        span = (token_table[tokens[i], FORM] - start) << 32 | (token_table[tokens[i], FORM + 1] - start)
        ids[i] = mix(mix(sentence_hash ^ np.uint64(seeds[i])) + np.uint64(span)) >> np.uint64(1)
    return ids


@compiled
def _character_spans(
    text: Bytes, token_table: Table, sentence_table: Table, tokens: Rows, sentences: Rows
) -> tuple[Table, Table]:
    spans = np.zeros((2, len(tokens)), np.int32)
    for i in range(len(tokens)):
        at, characters = sentence_table[sentences[i], TEXT_START], 0
        for side in range(2):
            for byte in text[at : token_table[tokens[i], FORM + side]]:
                characters += byte & 0xC0 != 0x80  # not a continuation byte
            at, spans[side, i] = token_table[tokens[i], FORM + side], characters
    return spans[0], spans[1]
