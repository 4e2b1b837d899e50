"""Make the English weights in polyspark/models/adaptive/weights/, and their twins in training/held-out/.

apt-get install wordnet-base
python training/make_weights.py NOAD_MASC NOAD_SEMCOR SEMCOR /usr/share/wordnet [KEY=VALUE ...]

This is `polyspark train` on the two NOAD corpora, with WordNet's classes added. The twins are trained without the
words of the test half, and all reported figures come from them. README.md in this folder describes the data.
"""

import hashlib
import re
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count

from polyspark.cli.progress_bars import progress_bars
from polyspark.config.settings import Config
from polyspark.encoding.checkpoint import find_checkpoint
from polyspark.evaluation.gold.senses import first_of_each
from polyspark.languages.phrasal import parts_of
from polyspark.models.adaptive.training import Trainer
from polyspark.models.adaptive.words import lemma_of
from polyspark.pipeline.training import tagged_uses, training_config

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "scripts"))
from wordnet import Synset, read_synsets  # noqa: E402

USES_OF_A_SENSE = 8  # classes are learnt from many senses, not from many uses of each
CREDIT = (
    "Trained on the NOAD sense tags of MASC and SemCor (Yuan, Richardson, Doherty, Evans and Altendorf 2016, Google; "
    "CC BY 4.0), on SemCor (Princeton University, Rada Mihalcea) and on WordNet 3.0 (Princeton University)."
)


def classes_of(offset: str, synsets: dict[str, Synset]) -> list[str]:
    """Return a synset's two classes: its lexicographers' file, and the most general synset above it."""
    top, passed = offset, set()
    while top not in passed and (above := synsets[top].related("@")):  # WordNet 3.0 has a circle
        passed.add(top)
        top = above[0]
    return [str(synsets[offset].field), top]


def semcor_uses(config: Config, semcor: str, synsets: dict[str, Synset]) -> pa.Table:
    """Return a few uses of each of SemCor's senses, with their classes."""
    offsets = {
        f"{word}%2:{synset.field:02}:{sense_id:02}::": offset
        for offset, synset in synsets.items()
        for word, sense_id in zip(synset.words, synset.sense_ids, strict=True)
    }
    uses = tagged_uses(config, semcor, "Sense", most=sys.maxsize)
    uses = first_of_each(uses.filter(pc.field("gold").isin(list(offsets))), "gold", USES_OF_A_SENSE)
    rows = [use | {"gold": offsets[use["gold"]]} for use in uses.to_pylist()]
    return pa.Table.from_pylist([use | {"classes": classes_of(use["gold"], synsets)} for use in rows], uses.schema)


def example_uses(synsets: dict[str, Synset], schema: pa.Schema) -> pa.Table:
    """Return the uses in WordNet's own examples, with their classes."""
    rows = []
    for offset, synset in synsets.items():
        for example in synset.examples:
            for word in re.finditer(r"[A-Za-z]+", example):
                lemma = next((w for w in synset.words if w in (word[0].lower(), lemma_of(word[0], "en", "verb"))), None)
                if lemma:
                    use = {"lemma": lemma, "text": example, "start": word.start(), "end": word.end()}
                    rows.append(use | {"gold": offset, "corpus": "WordNet", "classes": classes_of(offset, synsets)})
                    break
    return pa.Table.from_pylist(rows, schema)


def teaches_senses(uses: pa.Table) -> pa.Table:
    """Return the uses of the words that have several senses, and of those with one that are common."""
    counts = uses.group_by("lemma").aggregate([("gold", "count"), ("gold", "count_distinct")])
    wanted = counts.filter((pc.field("gold_count_distinct") > 1) | (pc.field("gold_count") >= 60))
    return uses.filter(pc.field("lemma").isin(wanted["lemma"]))


def is_in_dev_half(lemma: str) -> bool:
    """A phrase counts only if its verb is in the dev half too."""
    return all(hashlib.md5(word.encode()).digest()[0] % 2 == 0 for word in (lemma, parts_of(lemma)[0]))


def main(noad_masc: str, noad_semcor: str, semcor: str, wordnet: str, *overrides: str) -> None:
    config = training_config([noad_masc, noad_semcor, semcor], overrides)
    checkpoint, synsets = find_checkpoint(config), read_synsets(Path(wordnet), "verb")
    tables = [teaches_senses(tagged_uses(config, corpus, "Sense")) for corpus in (noad_masc, noad_semcor)]
    tables += [semcor_uses(config, semcor, synsets), example_uses(synsets, tables[0].schema)]
    uses = pa.concat_tables(tables)
    in_dev_half = pa.array(map(is_in_dev_half, uses["lemma"].to_pylist()))

    trainer, encoded = Trainer(config, checkpoint, cpu_count()), []
    name = f"en-{checkpoint.model.rpartition('/')[2]}.safetensors"
    for folder, rows in [
        ("training/held-out", in_dev_half),
        ("polyspark/models/adaptive/weights", pc.invert(in_dev_half)),
    ]:
        with progress_bars() as progress:
            encoded.append(trainer.encode(uses.filter(rows), progress))
        trained = trainer.fit(pa.concat_tables(encoded), CREDIT)
        (ROOT / folder).mkdir(exist_ok=True)
        (ROOT / folder / name).write_bytes(trained.content)
        print(f"{folder}/{name}: {trained.uses:,} uses of {trained.words:,} words", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
