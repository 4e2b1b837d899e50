"""Training the default model's weights on sense-tagged corpora."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from joblib import cpu_count

from polyspark.config.defaults import DEFAULT_MODEL
from polyspark.config.file import build_config
from polyspark.config.settings import Config, SenseGold
from polyspark.encoding.checkpoint import find_checkpoint
from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.senses import TaggedCorpus, first_of_each, read_gold_senses
from polyspark.io.files import absolute, parse_uri
from polyspark.io.whole_files import drafted
from polyspark.models.base import Trained
from polyspark.models.table import model_named
from polyspark.progress import Progress, silent

_SUFFIX = ".safetensors"
_COLUMNS = ["lemma", "text", "start", "end", "particle_start", "particle_end", "gold"]


def train_weights(
    corpora: Sequence[str], output: str, attribute: str, overrides: Sequence[str] = (), progress: Progress = silent
) -> Trained:
    """Train on the uses in some CoNLL-U corpora whose last column has `attribute`, and write the weights to a file."""
    if parse_uri(absolute(output)) or not output.lower().endswith(_SUFFIX):  # so that no corpus is written over
        raise PolysparkError(f"{output}: the output must be a file on this machine whose name ends in {_SUFFIX}")
    config = training_config(corpora, overrides)
    uses = pa.concat_tables(tagged_uses(config, corpus, attribute) for corpus in corpora)
    model = replace(model_named(DEFAULT_MODEL, config), checkpoint=find_checkpoint(config))
    with drafted(Path(absolute(output))) as stream:  # opened first, as the training can be long
        trained = model.train(uses, cpu_count(), progress)
        stream.write(trained.content)
    return trained


def training_config(corpora: Sequence[str], overrides: Sequence[str] = ()) -> Config:
    """Return the settings for training. They are a run's, of which the language, encoder and sample's size count."""
    if not corpora:
        raise PolysparkError("name a sense-tagged corpus to train on")
    sources = [{"name": str(number), "path": path, "format": "conllu"} for number, path in enumerate(corpora)]
    # Nothing is stored, but a config must name an output.
    settings = {"output": "polyspark-training", "corpora": sources, "targets": {"min_count": 1}}
    return build_config(settings, overrides, source="train")


def tagged_uses(config: Config, corpus: str, attribute: str, most: int | None = None) -> pa.Table:
    """Return a random `most` of each word's tagged uses in a corpus, by default as many as a run samples."""
    gold = read_gold_senses(SenseGold(path=corpus, attribute=attribute), corpus, config)
    if not isinstance(gold, TaggedCorpus):
        raise PolysparkError(f"{corpus}: training needs a sense-tagged corpus in CoNLL-U, named *.conllu")
    uses = gold.uses
    ids = uses["context_id"].to_numpy()
    uses = uses.filter(np.append(True, ids[1:] != ids[:-1]))  # a repeated sentence counts once, as in a run
    uses = first_of_each(uses, "lemma", most or config.per_target).select(_COLUMNS)
    uses = uses.append_column("corpus", pa.repeat(corpus, len(uses)))
    return uses.append_column("classes", pa.nulls(len(uses), pa.list_(pa.string())))
