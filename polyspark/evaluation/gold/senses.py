"""Reads gold senses: from a sense-tagged CoNLL-U corpus, or from a SemEval-style key."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.config.corpus import Corpus
from polyspark.config.settings import Config, SenseGold
from polyspark.corpus.block import TAG
from polyspark.corpus.formats.conllu import CONLLU
from polyspark.corpus.listing import CorpusFile, list_files, with_phrasal_verbs
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import split_files
from polyspark.corpus.streams import OpenFile
from polyspark.errors import PolysparkError, without_credentials
from polyspark.evaluation.gold.columns import to_number
from polyspark.io.files import read_lines, stat
from polyspark.languages.lemmas import normal_form
from polyspark.languages.phrasal import as_target
from polyspark.sampling.merge import with_word_lists
from polyspark.sampling.occurrences import OccurrenceFinder
from polyspark.store.skipped import Skipped

GOLD_CORPUS = "gold senses"
_TAG_TO_MISC = 6  # how many columns of CoNLL-U the last one lies after the tag's
_KEY_POS = {"v": "verb", "n": "noun", "j": "adj", "a": "adj", "r": "adv"}


@dataclass(frozen=True)
class TaggedCorpus:
    """A sense-tagged corpus as a gold set. It can be large, so it is read only when needed; `keys` stand for it."""

    name: str
    attribute: str
    min_uses: int
    keys: tuple[str, ...]
    files: list[CorpusFile] = field(repr=False)
    seed: int = field(repr=False)
    in_corpora: bool  # whether the run's sample is drawn from it

    @cached_property
    def uses(self) -> pa.Table:
        """The tagged uses of verbs with enough of them, as contexts with a `gold` sense, by lemma and id."""
        tagged = list(self._tagged_uses())
        counts = Counter(lemma for table in tagged for lemma in table["lemma"].to_pylist())
        with_enough = [lemma for lemma, count in counts.items() if count >= self.min_uses]
        if not with_enough:
            raise PolysparkError(
                f"{self.name}: no {self.files[0].pos} has {self.attribute}= in the last column {self.min_uses} times "
                "or more; check attribute and min_uses"
            )
        uses = pa.concat_tables(tagged).filter(pc.field("lemma").isin(with_enough))
        return uses.sort_by([("lemma", "ascending"), ("context_id", "ascending")])

    @property
    def words(self) -> list[str]:
        """The lemmas that have enough tagged uses."""
        return self.uses["lemma"].unique().to_pylist()

    def with_phrasal_verbs(self, phrasal_verbs: Sequence[str]) -> "TaggedCorpus":
        """Return the corpus as it is read where these phrasal verbs are targets."""
        files = with_phrasal_verbs(self.files, phrasal_verbs)
        return replace(self, files=files, keys=tuple(file.key for file in files))

    def _tagged_uses(self) -> Iterator[pa.Table]:
        """Yield the uses that have a gold sense, a block of the corpus at a time."""
        finder = OccurrenceFinder(None, self.seed)
        prefix = f"{self.attribute}=".encode()
        with OpenFile() as open_file:
            for split in split_files(self.files):
                for block in SplitReader(split, open_file, Skipped()):
                    source = block.data.tobytes()
                    for tokens, candidates in finder.candidates(block, split, Skipped()):
                        tag_starts = block.tokens[tokens, TAG].tolist()
                        senses = pa.array([_gold_sense(source, start, prefix) for start in tag_starts], pa.string())
                        yield with_word_lists(candidates).append_column("gold", senses).filter(senses.is_valid())


@dataclass(frozen=True)
class SenseKey:
    """A gold set that gives senses to instances in the run's own corpora, as SemEval's keys do."""

    name: str
    min_uses: int
    senses: dict[str, dict[str, str]]  # by lemma and instance, which is a document or a context's id

    @property
    def words(self) -> list[str]:
        """The lemmas that have enough instances."""
        return [lemma for lemma, instances in self.senses.items() if len(instances) >= self.min_uses]

    def with_phrasal_verbs(self, phrasal_verbs: Sequence[str]) -> "SenseKey":
        """Return the set with these phrasal verbs spelled as the targets are."""
        senses = {as_target(lemma, phrasal_verbs): instances for lemma, instances in self.senses.items()}
        return replace(self, senses=senses)


def read_gold_senses(gold: SenseGold, name: str, config: Config) -> TaggedCorpus | SenseKey:
    """Read a key, or list the files of a tagged corpus. A folder, a pattern or a CoNLL-U file is a corpus."""
    path = without_credentials(gold.path).lower()
    is_corpus = "*" in path or any(suffix in path for suffix in CONLLU.suffixes)
    if not is_corpus and stat(gold.path).is_file:
        return SenseKey(name, gold.min_uses, _read_key(gold.path, config.targets.pos))
    corpus = Corpus(name=GOLD_CORPUS, path=gold.path, format="conllu")
    files, _ = list_files(config.model_copy(update={"corpora": [corpus]}))
    files_of_run, _ = list_files(config)
    in_corpora = {file.identity for file in files} <= {file.identity for file in files_of_run}
    keys = tuple(file.key for file in files)
    return TaggedCorpus(name, gold.attribute, gold.min_uses, keys, files, config.seed, in_corpora)


def first_of_each(table: pa.Table, column: str, most: int) -> pa.Table:
    """Return the first `most` rows that have each value in a column, in the order of those values."""
    table = table.take(pc.sort_indices(table[column]))
    groups = table[column].combine_chunks().dictionary_encode().indices.to_numpy()
    return table.filter(np.arange(len(groups)) - np.searchsorted(groups, groups) < most)


def _gold_sense(source: bytes, tag_start: int, prefix: bytes) -> str | None:
    """Return the sense in the last column of a token's line, if any. Of several, joined by semicolons, the first."""
    rest_of_line = source[tag_start : source.index(b"\n", tag_start)]
    misc = rest_of_line.split(b"\t")[_TAG_TO_MISC].strip()
    for item in misc.split(b"|"):
        if item.startswith(prefix):
            first_sense = item.removeprefix(prefix).partition(b";")[0]
            return first_sense.decode() or None
    return None


def _read_key(location: str, pos: str) -> dict[str, dict[str, str]]:
    """Return the senses by lemma and instance, from lines such as `add.v add.v.1 sense1/4 sense2/2`."""
    senses: dict[str, dict[str, str]] = {}
    for number, line in enumerate(read_lines(location), 1):
        fields = line.partition("!!")[0].split()  # `!!` starts a remark
        if not fields or fields[0].startswith("#"):
            continue
        if len(fields) < 3:
            raise PolysparkError(
                f"{location}: line {number} does not hold a word, an instance and a sense, as a key's lines do; "
                "a sense-tagged corpus must be named *.conllu"
            )
        word, instance, *labels = fields
        lemma, marked_pos = _lemma_and_pos(word)
        if marked_pos in (None, pos):
            senses.setdefault(normal_form(lemma), {})[instance] = _heaviest_sense(labels)
    if not senses:
        raise PolysparkError(f"{location}: the key holds no {pos}")
    return senses


def _lemma_and_pos(word: str) -> tuple[str, str | None]:
    """Split a word such as `add.v`. One without such a mark has no part of speech."""
    lemma, dot, mark = word.rpartition(".")
    if dot and mark.lower() in _KEY_POS:
        return lemma, _KEY_POS[mark.lower()]
    return word, None


def _heaviest_sense(labels: list[str]) -> str:
    """Return the sense with the largest weight, of labels such as `sense1/4`; without weights, the first."""
    heaviest = max(labels, key=lambda label: to_number(label.partition("/")[2]) or 0)
    return heaviest.partition("/")[0]
