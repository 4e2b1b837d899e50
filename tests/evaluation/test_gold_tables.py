import numpy as np
import pytest
from scipy.stats import spearmanr

from polyspark import PolysparkError
from polyspark.clustering.fuzzy import FUZZINESS, fuzzy_c_means
from polyspark.config.settings import GoldTable, PairTable
from polyspark.evaluation.bootstrap import paired_bootstrap
from polyspark.evaluation.gold.labelled import read_labelled
from polyspark.evaluation.gold.pairs import RatedPairs, read_pairs
from polyspark.evaluation.tasks.similarity import score_similarities

from corpora import conllu
from running import DEMO, run

PAIRS = (("Öl", "Fett", 7.5), ("gehen", "laufen", 9.0), ("alt", "neu", 0.25))


def pairs(tmp_path, text, name="gold", **settings):
    (tmp_path / name).write_text(text, newline="")
    return read_pairs(PairTable(path=str(tmp_path / name), **settings), name).pairs


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Öl\tFett\t7.5\rgehen\tlaufen\t9\ralt\tneu\t.25", {}),
        ("Ratings, final\n\nWort A;Wort B;Wert\nO\u0308l;Fett;7,5\ngehen; laufen ;9\n;;\nalt;neu;0,25\n", {}),
        (",similarity,word1,word2,relation\n0,7.5,Öl,Fett,x\n1,9,gehen,laufen,x\n2,0.25,alt,neu,x\n", {}),
        ("Öl Fett N 7.5 x\ngehen laufen V 9 x\nalt neu A 0.25 x\n", {}),
        ("Öl,Fett,1,7.5\ngehen,laufen,2,9\nalt,neu,3,0.25\n", {"columns": ["word1", "word2", "sd", "score"]}),
        (
            "r,b,a,sd\n7.5,Fett,Öl,1\n9,laufen,gehen,2\n.25,neu,alt,3",
            {"columns": {"word1": "A", "word2": "b", "score": "r"}},
        ),
        ("Öl\tFett\t-7.5\ngehen\tlaufen\t-9\nalt\tneu\t-0.25", {"distance": True}),
    ],
)
def test_pair_files_as_people_save_them(tmp_path, text, settings):
    assert pairs(tmp_path, text, **settings) == PAIRS


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a,b,1,7.5\nc,d,2,9\ne,f,3,1\n", {}, "cannot tell which column is score"),
        ("a,b,1\nc,d,n/a\ne,f,3\n", {}, "'n/a'.*does not hold two words"),
        ("word1,word2,score\na,b,\nc,d,1\ne,f,2\ng,h,3\n", {}, "does not hold two words"),
        *(
            (f"a,b,{cell}\nc,d,1\ne,f,2\ng,h,3\n", {}, "'b'.*does not hold")
            for cell in ["", "NaN", "#DIV/0!", "ca. 6.5"]
        ),
        ("a,b,1\nc,d,1\ne,f,1\n", {}, "not all rated alike"),
        ("word1,word2,score\na,b,1\n", {"columns": {"score": "mean"}}, "no column is headed 'mean'"),
    ],
)
def test_bad_pair_files(tmp_path, text, settings, message):
    with pytest.raises(PolysparkError, match=f"gold: .*{message}"):
        pairs(tmp_path, text, **settings)


def test_real_gold_files(real_data):
    def read(name):
        return read_pairs(PairTable(path=str(real_data / "gold" / name)), name).pairs

    assert read("similarity/simverb-3500.csv") == read("similarity/EN-SimVerb-3500.txt")
    assert len(read("similarity/simlex-german.txt")) == 999
    assert max(score for *_, score in read("spa-verb/SpA-Verb-THR.txt")) < 0
    for name, size in [("TroFi_formatted_all3737.csv", 3737), ("colf-vid", 6985)]:
        gold = read_labelled(GoldTable(path=str(real_data / "gold/nonliteral" / name)), name)
        assert len(gold.uses) + gold.undecided == size


def koeper(label):
    rows = [
        ("Sie", "_", "sie", "PPER", 2, "SB"),
        ("dreht", "X", "drehen", "VVFIN", 0, "--"),
        ("ab", "_", "ab", "PTKVZ", 2, "SVP"),
    ]
    lines = [
        f"{n}\t{f}\t{x}\t{lemma}\t_\t{tag}\t_\t_\t_\t{h}\t_\t{r}\t_\t_"
        for n, (f, x, lemma, tag, h, r) in enumerate(rows, 1)
    ]
    return "\n".join([label, *lines, "", ""])


def colf(label):
    rows = [("Sie", "sie", "PPER", "*"), ("dreht", "drehen", "VVFIN", label), ("ab", "<unknown>", "PTKVZ", label)]
    lines = [f"{n}\t{form}\t{lemma}\t{tag}\tUND\t*\t*\t{mark}" for n, (form, lemma, tag, mark) in enumerate(rows, 1)]
    return "\n".join(["# sent_id = 1", "# vid_types = hahn abdrehen", *lines, "", ""])


@pytest.mark.parametrize(
    ("literal", "nonliteral", "head", "columns"),
    [
        (koeper("LITERAL 0"), koeper("NON-LITERAL 4.7"), "", None),
        (colf("LIT") + colf("BOTH"), colf("FIG"), "", None),
        ("abdrehen,Sie dreht ab,1,0\n", "Abdrehen,Sie dreht ab,1,1\n", "verb,sentence,verb_idx,label\n", None),
        (
            "literal;1;Sie dreht ab;abdrehen\n",
            "FIG;1;Sie dreht ab;abdrehen\n",
            "",
            ["label", "index", "sentence", "verb"],
        ),
    ],
    ids=["koeper", "colf", "trofi", "named"],
)
def test_labelled_sentences(tmp_path, literal, nonliteral, head, columns):
    (tmp_path / "a.txt").write_text(head + literal * 10)
    (tmp_path / "b.txt").write_text((head + nonliteral * 11).replace("\n", "\r\n"), newline="")
    (tmp_path / "README.md").write_text("About these files")
    uses = read_labelled(GoldTable(path=str(tmp_path), columns=columns), "gold").uses
    assert [(u.verb, u.forms[u.position], u.nonliteral) for u in uses] == [
        ("abdrehen", "dreht", label) for label in [False] * 10 + [True] * 11
    ]
    with pytest.raises(PolysparkError, match=r"a\.txt: 10 folds need"):
        read_labelled(GoldTable(path=str(tmp_path / "a.txt"), columns=columns), "gold")


def test_spearman_with_ties_and_gaps_agrees_with_scipy():
    ratings, predicted = np.random.default_rng(0).integers(5, size=(2, 60)).astype(float)
    gold = RatedPairs("gold", tuple(("a", "b", rating) for rating in ratings), None)
    predicted[:10] = np.nan
    [found, *_] = score_similarities(gold, np.tile(predicted[:, None], 3), None, 0)
    assert (found.mean, found.coverage) == pytest.approx((spearmanr(ratings[10:], predicted[10:]).statistic, 5 / 6))


def test_the_bootstrap_is_paired_and_matches_the_normal_interval():
    random = np.random.default_rng(0)
    baseline, gains = random.normal(0, 100, 400), random.normal(1, 2, 400)
    found = paired_bootstrap(400, lambda rows: (baseline + gains)[rows].mean(), lambda rows: baseline[rows].mean(), 0)
    half = 1.96 * gains.std() / 20
    assert (found.gain_low, found.gain_high) == pytest.approx((gains.mean() - half, gains.mean() + half), abs=0.03)


def test_fuzzy_c_means_reaches_its_fixed_point_without_collapsing():
    random = np.random.default_rng(0)
    points = (random.normal(size=(200, 400)) + np.repeat(random.normal(size=(4, 400)), 50, axis=0) / 2).astype("f4")
    degrees = fuzzy_c_means(points, 4, 0)
    centres = np.array([np.average(points, axis=0, weights=column**FUZZINESS) for column in degrees.T])
    distances = np.linalg.norm(points[:, None] - centres, axis=2)
    expected = 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (FUZZINESS - 1))).sum(axis=2)
    assert degrees == pytest.approx(expected, abs=1e-3)
    assert degrees.max(axis=1).mean() > 0.6


def test_bert_models_get_every_evaluation(tmp_path):
    (tmp_path / "pairs").write_text("grill\tfreeze\t5\njump\tclimb\t9\ngrill\tjump\t1\nstun\tcrush\t7\ncat\tdog\t8\n")
    frames = ["freeze,the lake froze {} ,2,0\n", "freeze,they will freeze {} ,2,1\n"]
    (tmp_path / "uses").write_text(
        "verb,sentence,index,label\n" + "".join(f.format(n) for f in frames for n in range(10))
    )
    evaluate = {"similarity": str(tmp_path / "pairs"), "nonliteral": str(tmp_path / "uses")}
    rows = {
        row["metric"]: row
        for row in run(tmp_path / "run", DEMO / "corpus.conllu", evaluate=evaluate).metrics().to_pylist()
    }
    assert (rows["spearman"]["coverage"], rows["spearman"]["baseline"], rows["f1"]["mean"]) == (0.8, "aggr", 1)
    assert rows["spearman"]["gain"] == pytest.approx(0)  # the mean of the senses by their shares is aggr's vector


def test_german_classes_are_scored_for_each_particle_and_for_all(tmp_path):
    bases = ["geben", "nehmen", "laufen", "fahren"]
    (tmp_path / "c").write_text(conllu(*(f"{p}{base}/{p}{base}" for p in ("", "ab", "an") for base in bases)))
    (tmp_path / "one").write_text("1 abgeben abnehmen angeben annehmen\n2 ablaufen abfahren anlaufen anfahren\n")
    (tmp_path / "two").write_text("1 geben nehmen\n2 laufen fahren\n")
    evaluate = {"classes": [str(tmp_path / "one"), str(tmp_path / "two")], "k_range": None}
    stored = run(tmp_path / "run", tmp_path / "c", language="de", models=["random"], evaluate=evaluate)
    assert {(row["gold"], row["subset"], row["k"]) for row in stored.metrics().to_pylist()} == {
        ("one", "all", 2),
        ("one", "ab", 2),
        ("one", "an", 2),
        ("two", "all", 2),
        ("all class files", "all", 4),
    }
