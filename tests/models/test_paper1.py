import gzip

import numpy as np
import pytest

from polyspark import PolysparkError
from polyspark.models.paper1.word2vec import read_vectors
from polyspark.models.paper1.wordnet import sense_count, sense_counts

from corpora import conllu
from running import run

VARIANTS = [("random", None), ("decont", 2), ("aggr", 1), ("mpro", 1), ("mpro", 2)]


@pytest.mark.parametrize(("model", "layer"), VARIANTS)
def test_every_model_assigns_every_context_and_classes_every_sense(tiny_demo, model, layer):
    senses, assignments = tiny_demo.senses(model, layer).to_pylist(), tiny_demo.assignments(model, layer)
    assert assignments["context_id"].equals(tiny_demo.contexts()["context_id"])
    assert len({sense["sense_id"] for sense in senses}) == len(senses)
    assigned, lemmas = assignments["sense_id"].to_pylist(), assignments["lemma"].to_pylist()
    for sense in senses:
        assert 0 < sense["share"] == assigned.count(sense["sense_id"]) / lemmas.count(sense["lemma"])
    classes = tiny_demo.classes(model, layer)
    assert classes["sense_id"].to_pylist() == [sense["sense_id"] for sense in senses]
    assert set(classes["class_id"].to_pylist()) == set(range(1, 7))


@pytest.mark.parametrize(("model", "senses"), [("aggr", 1), ("mpro", 10)])
@pytest.mark.parametrize("layer", [1, 2])
def test_a_sense_is_the_mean_of_its_token_vectors(tiny_demo, model, senses, layer):
    vectors = np.array(tiny_demo.vectors(layer, lemma="Freeze")["vector"].to_pylist())
    assigned = np.array(tiny_demo.assignments(model, layer, lemma="freeze")["sense_id"].to_pylist())
    found = tiny_demo.senses(model, layer, lemma="freeze").to_pylist()
    assert len(found) == senses
    for sense in found:
        assert sense["vector"] == pytest.approx(vectors[assigned == sense["sense_id"]].mean(0), abs=1e-5)


def test_wordnet_table():
    assert (len(sense_counts()), sense_count("break"), sense_count("give up"), sense_count("xq")) == (
        11529,
        59,
        12,
        None,
    )


@pytest.fixture
def odd_corpus(tmp_path):
    sentences = [f"{who} glorped/glorp it" for who in ["I", "i", "We", "They", "You"]]
    sentences += ["I broke/break it", "i BROKE/break it", "I \u200b/break it", "\u200b/hide", "so " * 600 + "ran/run"]
    (tmp_path / "c").write_text(conllu(*sentences))
    return tmp_path / "c"


def test_odd_verbs_and_contexts_follow_the_rules_and_are_counted(tmp_path, odd_corpus):
    stored = run(tmp_path / "run", odd_corpus)
    assert stored.senses("mpro")["sense_id"].to_pylist() == ["break#1", "glorp#1", "glorp#2", "run#1"]
    assert (len(stored.assignments("mpro", lemma="break")), len(stored.vectors(2, lemma="break"))) == (3, 2)
    assert len(stored.senses("mpro", lemma="hide")) == 0
    tallies = stored.induction.skipped.root | stored.induction.notes.root
    assert {what: tally.count for what, tally in tallies.items()} == {
        "contexts whose target has no word piece": 2,
        "verbs without a mpro vector": 1,
        "contexts too long for the encoder, seen through a window": 1,
        "verbs that WordNet lacks, given k = 2": 1,
    }


def test_k_can_be_fixed_and_k_means_needs_one_outside_english(tmp_path, odd_corpus):
    with pytest.raises(PolysparkError, match=r"set mpro\.k"):
        run(tmp_path / "run", odd_corpus, language="de", mpro={"method": "kmeans"})
    assert len(run(tmp_path / "run", odd_corpus, language="de", mpro={"k": 3}).senses("mpro", lemma="glorp")) == 3


@pytest.mark.parametrize("changes", [{"language": "de"}, {"mpro": {"method": "birch"}, "senses": {"most": 2}}])
def test_mpro_can_do_without_wordnet(tmp_path, changes):
    frames = ["the water froze/freeze into hard ice {}", "{} she will freeze/freeze all prices"]
    (tmp_path / "c").write_text(conllu(*(frame.format(n) for frame in frames for n in range(12))))
    stored = run(tmp_path / "run", tmp_path / "c", **changes)
    uses = zip(stored.contexts()["text"].to_pylist(), stored.assignments("mpro")["sense_id"].to_pylist(), strict=True)
    senses_by_frame = {(sense, "ice" in text.split()) for text, sense in uses}
    assert 2 <= len(senses_by_frame) == len(stored.senses("mpro")) < 10


ENTRIES = {"Run": [9, 9], "run": [8, 8], "run_VERB": [1, 2], "run_NOUN": [7, 7], "Break": [6, 6], "break": [3, 4]}
TEXT = "".join(f"{word} {x} {y}\n" for word, (x, y) in ENTRIES.items()).encode()
BINARY = b"6 2\n" + b"".join(w.encode() + b" " + np.array(v, "<f4").tobytes() + b"\n" for w, v in ENTRIES.items())


@pytest.mark.parametrize(
    ("name", "content"),
    [("v.txt", b"6 2\n" + TEXT), ("glove.txt", TEXT), ("v.bin", BINARY), ("v.bin.gz", gzip.compress(BINARY, mtime=0))],
)
def test_static_model(tmp_path, odd_corpus, name, content):
    (tmp_path / name).write_bytes(content)
    stored = run(tmp_path / "run", odd_corpus, models=["static"], static={"vectors": str(tmp_path / name)})
    assert {row["lemma"]: row["vector"] for row in stored.senses("static").to_pylist()} == {
        "break": [3, 4],
        "run": [1, 2],
    }
    assert stored.induction.skipped.root["verbs without a static vector"].count == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"7 2\n" + TEXT, "cut off"),
        ("v.bin", BINARY[:-5], "cut off"),
        ("v.txt", BINARY, r"must be named \*\.bin"),
        ("v.bin", b"6 2\n" + TEXT, "cut off"),
        ("v.txt", b"run nan 1\n", "finite"),
        ("v.txt", b"cat 1 1\n", "none of the targets"),
    ],
)
def test_bad_word2vec_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PolysparkError, match=f"{name}: .*{message}"):
        read_vectors(str(tmp_path / name), ["run", "break"])
