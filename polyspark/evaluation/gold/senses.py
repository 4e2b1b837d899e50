"""Reads gold senses: from a sense-tagged CoNLL-U corpus, or from a SemEval-style key."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from polyspark.config.corpus import Corpus
from polyspark.config.settings import Config, SenseGold
from polyspark.corpus.block import TAG
from polyspark.corpus.formats.conllu import CONLLU
from polyspark.corpus.listing import CorpusFile, list_files
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import split_files
from polyspark.corpus.streams import OpenFile
from polyspark.errors import PolysparkError, without_credentials
from polyspark.evaluation.gold.columns import to_number
from polyspark.io.files import read_lines, stat
from polyspark.languages.lemmas import normal_form
from polyspark.sampling.merge import with_word_lists
from polyspark.sampling.occurrences import OccurrenceFinder
from polyspark.store.skipped import Skipped

GOLD_CORPUS = "gold senses"
_KEY_POS = {"v": "verb", "n": "noun", "j": "adj", "a": "adj", "r": "adv"}


@dataclass(frozen=True)
class TaggedCorpus:
    """It is read only when it is needed, as it can be large; its files' keys stand for it."""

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
        finder, prefix, tables = OccurrenceFinder(None, self.seed), f"{self.attribute}=".encode(), []
        with OpenFile() as open_file:
            for split in split_files(self.files):
                for block in SplitReader(split, open_file, Skipped()):
                    source = block.data.tobytes()
                    for tokens, candidates in finder.candidates(block, split, Skipped()):
                        tags = [_tag(source, at, prefix) for at in block.tokens[tokens, TAG].tolist()]
                        tables.append(with_word_lists(candidates).append_column("gold", pa.array(tags, pa.string())))
        tagged = [table.filter(table["gold"].is_valid()) for table in tables]
        counts = Counter(lemma for table in tagged for lemma in table["lemma"].to_pylist())
        if not (enough := [lemma for lemma, count in counts.items() if count >= self.min_uses]):
            raise PolysparkError(
                f"{self.name}: no {self.files[0].pos} has {self.attribute}= in the last column {self.min_uses} times "
                "or more; check attribute and min_uses"
            )
        uses = pa.concat_tables(tagged).filter(pc.field("lemma").isin(enough))
        return uses.sort_by([("lemma", "ascending"), ("context_id", "ascending")])

    @property
    def words(self) -> list[str]:
        return self.uses["lemma"].unique().to_pylist()


@dataclass(frozen=True)
class SenseKey:
    name: str
    min_uses: int
    senses: dict[str, dict[str, str]]  # by lemma and instance, which is a document or a context's id

    @property
    def words(self) -> list[str]:
        return [lemma for lemma, instances in self.senses.items() if len(instances) >= self.min_uses]


def read_gold_senses(gold: SenseGold, name: str, config: Config) -> TaggedCorpus | SenseKey:
    path = without_credentials(gold.path).lower()
    is_corpus = "*" in path or any(suffix in path for suffix in CONLLU.suffixes)
    if not is_corpus and stat(gold.path).is_file:
        return SenseKey(name, gold.min_uses, _read_key(gold.path, config.targets.pos))
    corpus = Corpus(name=GOLD_CORPUS, path=gold.path, format="conllu")
    files, _ = list_files(config.model_copy(update={"corpora": [corpus]}))
    sampled = {file.identity for file in list_files(config)[0]}
    keys, in_corpora = tuple(file.key for file in files), all(file.identity in sampled for file in files)
    return TaggedCorpus(name, gold.attribute, gold.min_uses, keys, files, config.seed, in_corpora)


def _tag(source: bytes, tag_start: int, prefix: bytes) -> str | None:
    """Of several senses, joined by semicolons, the first."""
    misc = source[tag_start : source.index(b"\n", tag_start)].split(b"\t")[6].strip()
    value = next((item.removeprefix(prefix) for item in misc.split(b"|") if item.startswith(prefix)), b"")
    return value.partition(b";")[0].decode() or None


def _read_key(location: str, pos: str) -> dict[str, dict[str, str]]:
    """Lines such as `add.v add.v.1 sense1/4 sense2/2`; the heaviest sense counts."""
    senses: dict[str, dict[str, str]] = {}
    for number, line in enumerate(read_lines(location), 1):
        if not (fields := line.partition("!!")[0].split()) or fields[0].startswith("#"):
            continue
        if len(fields) < 3:
            raise PolysparkError(
                f"{location}: line {number} does not hold a word, an instance and a sense, as a key's lines do; "
                "a sense-tagged corpus must be named *.conllu"
            )
        word, instance, *labels = fields
        lemma, dot, mark = word.rpartition(".")
        if not dot or mark.lower() not in _KEY_POS:
            lemma = word
        elif _KEY_POS[mark.lower()] != pos:
            continue
        heaviest = max(labels, key=lambda label: to_number(label.partition("/")[2]) or 0)
        senses.setdefault(normal_form(lemma), {})[instance] = heaviest.partition("/")[0]
    if not senses:
        raise PolysparkError(f"{location}: the key holds no {pos}")
    return senses
