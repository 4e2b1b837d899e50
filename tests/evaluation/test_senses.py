"""Gold senses, the single-vector control, and comparisons between models."""

import shutil

import bcubed
import numpy as np
import pytest
from sklearn import metrics

from polyspark import PolysparkError
from polyspark.evaluation.comparison import compare_clusterings
from polyspark.evaluation.metrics import scores
from polyspark.evaluation.tasks.senses import agreement

from corpora import conllu
from running import run

MONEY = [f"They froze/freeze the bank accounts of firm number {n} ." for n in range(6)]
COLD = [f"Brr ! ice snow freezing/freeze{' cold' * n}" for n in range(1, 7)]
TWO = {"models": ["aggr", "mpro"], "mpro": {"k": 2}}


@pytest.mark.parametrize("seed", range(25))
def test_scores_agree_with_scikit_learn_and_bcubed(seed):
    random = np.random.default_rng(seed)
    gold, found = random.integers(random.integers(1, 5, (2, 1)), size=(2, random.integers(2, 30))).tolist()
    (_, only_found), (only_gold, both) = metrics.cluster.pair_confusion_matrix(gold, found)
    sets = [{n: {label} for n, label in enumerate(labels)} for labels in (found, gold)]
    expected = (
        metrics.adjusted_rand_score(gold, found),
        bcubed.fscore(bcubed.precision(*sets), bcubed.recall(*sets)),
        metrics.v_measure_score(gold, found),
        2 * both / (2 * both + only_found + only_gold) if both + only_found + only_gold else 1,
    )
    assert agreement(gold, found) == pytest.approx(expected)


def tagged(sentences, sense):
    return conllu(*sentences).replace("VERB\t_\t_\t_\t_\t_\t_", f"VERB\t_\t_\t_\t_\t_\tX=1|Sense={sense};other")


def sense_scores(stored, model):
    return {
        row["metric"]: row for row in stored.metrics().to_pylist() if (row["task"], row["model"]) == ("senses", model)
    }


def test_a_tagged_corpus_is_scored_whether_or_not_it_is_the_runs(tmp_path):
    (tmp_path / "c.conllu").write_text(tagged(MONEY, "money") + tagged(COLD, "cold") + conllu("We ran/run"))
    shutil.copy(tmp_path / "c.conllu", tmp_path / "copy.conllu")
    for gold in ("c.conllu", "copy.conllu"):
        stored = run(
            tmp_path / "run", tmp_path / "c.conllu", targets={}, evaluate={"senses": str(tmp_path / gold)}, **TWO
        )
        ours, single = sense_scores(stored, "mpro"), sense_scores(stored, "aggr")
        assert list(stored.sample.counts) == ["freeze"]
        assert [row["mean"] for row in ours.values()] == pytest.approx([1] * 5)  # the forms part as the senses do
        assert (single["ari"]["mean"], single["bcubed_f1"]["mean"]) == pytest.approx((0, 2 / 3))
        assert ours["bcubed_f1"]["baseline_mean"] == pytest.approx(2 / 3)
        assert abs(ours["ari"]["chance"]) < 0.3
    assert "one sense" in (tmp_path / "run/report.html").read_text()


def test_a_key_names_documents(tmp_path):
    (tmp_path / "c").write_text("".join(f"# newdoc id = d{n}\n{conllu(s)}" for n, s in enumerate([*MONEY, *COLD])))
    lines = [f"freeze.v d{n} {'a/1 b/3' if n < 5 else 'a'}" for n in range(12)]
    (tmp_path / "key").write_text("\r\n".join([*lines, "", "freeze.n d0 noun"]))
    stored = run(tmp_path / "run", tmp_path / "c", evaluate={"senses": str(tmp_path / "key")}, **TWO)
    expected = metrics.adjusted_rand_score([0] * 5 + [1] * 7, [0] * 6 + [1] * 6)
    assert sense_scores(stored, "mpro")["ari"]["mean"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gold.conllu", conllu(*MONEY), "no verb has Sense= in the last column"),
        ("key", "freeze.v only", "line 1 does not hold"),
        ("key", "freeze.v x a\nfreeze.v y b", "none of its uses is in the sample"),
    ],
    ids=["untagged", "short line", "other instances"],
)
def test_bad_gold_senses(tmp_path, name, content, message):
    (tmp_path / "c").write_text(conllu(*MONEY))
    (tmp_path / name).write_text(content)
    with pytest.raises(PolysparkError, match=message):
        run(tmp_path / "run", tmp_path / "c", evaluate={"senses": str(tmp_path / name)})


def test_the_bootstrap_tells_a_real_gain_from_none():
    random, truth = np.random.default_rng(0), np.arange(300) % 5

    def noisy(share):
        return [np.eye(5, dtype=np.float32)[np.where(random.random(300) < share, random.integers(5, size=300), truth)]]

    [gold], good, as_good, poor = noisy(0), noisy(0.3), noisy(0.3), noisy(0.6)
    for metric, found in compare_clusterings(good, poor, gold, 0).items():
        assert found.gain == pytest.approx(scores(good[0], gold)[metric] - scores(poor[0], gold)[metric])
        assert 0 < found.gain_low < found.gain < found.gain_high
    assert all(found.gain_low < 0 < found.gain_high for found in compare_clusterings(good, as_good, gold, 0).values())


def test_every_class_evaluation_has_a_control_stability_and_comparisons(tiny_demo):
    rows = {
        (r["model"], r["layer"], r["metric"]): r for r in tiny_demo.metrics().to_pylist() if r["k_choice"] == "gold"
    }
    # With one vector a verb, a model is its own control.
    assert rows["aggr", 2, "control_bounded_f1"]["mean"] == pytest.approx(rows["aggr", 2, "bounded_f1"]["mean"])
    control = rows["mpro", 2, "control_bcubed_f1"]
    assert control["mean"] + control["gain"] == pytest.approx(rows["mpro", 2, "bcubed_f1"]["mean"])
    assert control["mean"] != pytest.approx(rows["aggr", 2, "bcubed_f1"]["mean"])
    assert 0 < rows["random", None, "stability"]["mean"] < rows["aggr", 2, "stability"]["mean"] <= 1
    comparisons = tiny_demo.comparisons().to_pylist()
    assert len(comparisons) == 2 * 21
    for row in comparisons:
        ours, theirs = (
            rows[row[m], row[n], row["metric"]]["mean"] for m, n in [("model", "layer"), ("other", "other_layer")]
        )
        assert row["gain"] == pytest.approx(ours - theirs, abs=1e-6)
