"""Targets of other parts of speech, and balanced samples."""

from collections import Counter

import pytest

from polyspark import PolysparkError

from corpora import WRITERS, conllu, generate
from running import counts_of, run, sample


@pytest.mark.parametrize("format", list(WRITERS))
def test_nouns_are_told_from_verbs_of_the_same_spelling(tmp_path, format):
    corpus = generate(1)
    (tmp_path / "c").write_text(WRITERS[format](corpus))
    tokens = Counter((t.lemma.lower(), t.verb) for doc in corpus.values() for sentence in doc for t in sentence)
    for pos in ("NOUN", "verb"):
        stored = sample(tmp_path / "run", tmp_path / "c", format, targets={"words": ["jump", "run"], "pos": pos})
        assert counts_of(stored) == {lemma: tokens[lemma, pos == "verb"] for lemma in ("jump", "run")}


@pytest.mark.parametrize(
    ("pos", "settings", "expected"),
    [
        ("noun", {}, {"nn", "nns", "nn1"}),
        ("propn", {}, {"nnp", "np0"}),
        ("adjective", {}, {"jjr", "aj0"}),
        ("adv", {}, {"rb", "av0"}),
        ("adp", {"target_tags": "IN|PRF"}, {"in"}),
    ],
)
def test_tags_in_vertical_files(tmp_path, pos, settings, expected):
    tags = ["NN", "NNS", "NN1", "NNP", "NP0", "JJR", "AJ0", "RB", "AV0", "RP", "IN", "VB"]
    (tmp_path / "c").write_text("<s>\n" + "".join(f"w\t{tag}\t{tag}\n" for tag in tags) + "</s>\n")
    stored = sample(tmp_path / "run", tmp_path / "c", "vertical", settings, targets={"min_count": 1, "pos": pos})
    assert set(counts_of(stored)) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"targets": {"min_count": 1, "pos": ["noun", "verb"]}}, "one part of speech"),
        ({"targets": {"min_count": 1, "pos": "adp"}}, "give it target_tags"),
        ({"targets": {"min_count": 1, "pos": "adv"}, "models": ["sgns"]}, "verbs, nouns or adjectives"),
    ],
)
def test_refusals(tmp_path, changes, message):
    with pytest.raises(PolysparkError, match=message):
        sample(tmp_path / "run", tmp_path / "c", "vertical", **changes)


def test_a_nouns_senses_are_counted_as_wordnet_counts_the_nouns(tmp_path):
    (tmp_path / "c").write_text(conllu(*(f"bank/bank {n}" for n in range(30))).replace("VERB", "NOUN"))
    stored = run(tmp_path / "run", tmp_path / "c", targets={"words": ["bank"], "pos": "noun"})
    assert len(stored.senses("mpro")) == 10  # the verb has 8


def test_a_balanced_sample_takes_from_each_corpus_in_turn(tmp_path):
    def corpus(name, numbers):
        (tmp_path / name).write_text(conllu(*(f"{n} ran/run" for n in numbers), f"{name} ate/eat"))
        return {"name": name, "path": str(tmp_path / name), "format": "conllu"}

    def balanced(output, corpora):
        return sample(tmp_path / output, corpora=corpora, sample={"per_target": 30, "balance": True})

    corpora = [corpus("large", range(5000)), corpus("small", range(5000, 5040)), corpus("tiny", range(6000, 6004))]
    stored = balanced("run", corpora)
    assert Counter(stored.contexts("run")["corpus"].to_pylist()) == {"large": 13, "small": 13, "tiny": 4}
    assert counts_of(stored) == {"eat": 3, "run": 5044}
    alone = sample(tmp_path / "alone", corpora=corpora[:1], sample={"per_target": 13})
    assert [row for row in stored.contexts("run").to_pylist() if row["corpus"] == "large"] == alone.contexts(
        "run"
    ).to_pylist()

    corpora.append(corpus("twin", range(6000, 6004)))
    grown = balanced("run", corpora)
    assert grown.manifest.counters.files_scanned == 1
    assert grown.contexts("run").equals(stored.contexts("run"))
    assert grown.contexts().equals(balanced("scratch", corpora).contexts())
