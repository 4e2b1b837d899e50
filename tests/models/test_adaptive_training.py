"""`polyspark train`, and the projections that it fits."""

import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import polyspark.models.adaptive
from polyspark import PolysparkError
from polyspark.clustering.kmeans import unit_length
from polyspark.models.adaptive.metric import read_metric
from polyspark.models.adaptive.projections import _agreement, sense_projection

from corpora import conllu
from running import TINY, agreement, cli, run

VERBS = ["cut", "draw", "hold", "keep", "lift", "move", "pull", "push", "turn"]
THINGS = {"body": ["arm", "leg", "hand", "foot", "head"], "money": ["price", "tax", "budget", "wage", "fund"]}


def tagged(verbs=VERBS):
    draw, sentences = random.Random(0), []
    for verb in verbs:
        for number in range(24):
            sense = list(THINGS)[number % 2]
            sentence = conllu(f"In {1900 + number} they {verb}/{verb} the {draw.choice(THINGS[sense])}")
            sentences.append(sentence.replace("VERB\t_\t_\t_\t_\t_\t_", f"VERB\t_\t_\t_\t_\t_\tMeaning={sense}"))
    return "".join(sentences)


def train(folder, *arguments, output="mine.safetensors"):
    return cli("train", folder / "tagged.conllu", f"encoder.model={TINY}", *arguments, "--output", folder / output)


def test_a_user_trains_weights_and_a_run_uses_them(tmp_path):
    (tmp_path / "tagged.conllu").write_text(tagged())
    assert "216 uses of 9 words" in train(tmp_path, "--attribute", "Meaning").stdout
    train(tmp_path, "--attribute", "Meaning", output="again.safetensors")
    assert (tmp_path / "mine.safetensors").read_bytes() == (tmp_path / "again.safetensors").read_bytes()

    (tmp_path / "new.conllu").write_text(tagged(["raise", "lower"]).replace("Meaning", "Sense"))
    settings = {"models": ["adaptive"], "evaluate": {"senses": str(tmp_path / "new.conllu")}}
    weights = {"adaptive": {"weights": str(tmp_path / "mine.safetensors")}}
    stored = run(tmp_path / "run", tmp_path / "new.conllu", **settings, **weights)
    assert next(row["mean"] for row in stored.metrics().to_pylist() if row["metric"] == "ari") > 0.8
    assert not stored.induction.notes.root

    # Other weights in the same place must not be read as if the stored rule were theirs.
    (tmp_path / "tagged.conllu").write_text(tagged(VERBS[:7]))
    train(tmp_path, "--attribute", "Meaning")
    assert agreement(stored, "adaptive") == 1
    counters = run(tmp_path / "run", tmp_path / "new.conllu", **settings, **weights).manifest.counters
    assert (counters.contexts_encoded, counters.verbs_clustered) == (0, 2)

    with pytest.raises(PolysparkError, match="is for the encoder bert_uncased_L-2_H-128_A-2, not for"):
        run(tmp_path / "run", tmp_path / "new.conllu", **settings, **weights, encoder={})
    (tmp_path / "mine.safetensors").write_bytes(b"\x02\0\0\0\0\0\0\0{}")
    with pytest.raises(PolysparkError, match="no file that `polyspark train` has written"):
        run(tmp_path / "run", tmp_path / "new.conllu", **settings, **weights)


@pytest.mark.parametrize(
    ("verbs", "attribute", "output", "message"),
    [
        (VERBS[:3], "Meaning", "w.safetensors", "6 or more words with two senses"),
        (VERBS, "Sense", "w.safetensors", "no verb has Sense="),
        (VERBS, "Meaning", "tagged.conllu", "ends in .safetensors"),
    ],
)
def test_bad_training_input_writes_nothing(tmp_path, verbs, attribute, output, message):
    (tmp_path / "tagged.conllu").write_text(tagged(verbs))
    assert message in train(tmp_path, "--attribute", attribute, output=output).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == [tagged(verbs)]


def test_the_sense_projection_carries_over_to_other_words():
    generator = np.random.default_rng(0)
    words, senses = np.repeat(np.arange(60), 20), np.repeat(np.arange(120), 10)
    states = 3 * generator.normal(size=(1200, 40))  # loud, and says nothing
    states[:, :10] = generator.normal(size=(120, 10))[senses] + 0.3 * generator.normal(size=(1200, 10))
    states = states.astype(np.float32)
    projection = sense_projection(states[:1000], words[:1000], senses[:1000])

    def auc(points):
        cosines, same_word = unit_length(points) @ unit_length(points).T, words[1000:, None] == words[1000:]
        np.fill_diagonal(same_word, False)
        return roc_auc_score((senses[1000:, None] == senses[1000:])[same_word], cosines[same_word])

    assert auc(states[1000:]) < 0.6 < auc(states[1000:] @ projection)


def test_agreement_is_the_mean_over_pairs_of_different_words():
    states = np.random.default_rng(0).normal(size=(7, 3))
    words, classes = np.array([0, 0, 1, 2, 0, 3, 3]), np.array([0, 0, 0, 0, 1, 2, 2])
    pairs = [np.outer(states[a], states[b]) for a in range(4) for b in range(4) if words[a] != words[b]]
    assert _agreement(states, words, classes, np.ones(7)) == pytest.approx(np.mean(pairs, axis=0))


def test_the_shipped_weights_are_small_and_give_credit():
    files = list(Path(polyspark.models.adaptive.__file__).with_name("weights").glob("*.safetensors"))
    assert len(files) == 2 and sum(file.stat().st_size for file in files) < 2 << 20
    assert all("CC BY 4.0" in read_metric(str(file)).about.credit for file in files)
