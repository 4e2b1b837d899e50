"""Each kind of small input, saved in each usual way, reads as the clean file does."""

import csv
import gzip
import io
import os
import subprocess
import sys
import unicodedata

import pytest

from polyspark import PolysparkError
from polyspark.config.file import build_config, load_config
from polyspark.config.settings import GoldTable, PairTable, SenseGold, Targets
from polyspark.evaluation.gold.classes import read_classes
from polyspark.evaluation.gold.labelled import read_labelled
from polyspark.evaluation.gold.pairs import read_pairs
from polyspark.evaluation.gold.senses import read_gold_senses
from polyspark.models.paper1.word2vec import read_vectors
from polyspark.sampling.targets import choose_targets

from corpora import conllu
from running import counts_of, sample, settings_for, write_config


def targets(path, **settings):
    return choose_targets(Targets(file=path, **settings), list).words


SENTENCE = "Well , she sautéed\x85it ; twice"
# For each kind: its rows, the first a header; how it is read; and what it holds.
TABLES = {
    "targets": ([["rank", "lemma"], [1, "sauté"], [2, "give up"]], targets, ("give up", "sauté")),
    "classes": (
        [["class", "verb"], ["food", "sauté"], ["end", "give up"], ["food", "fry"]],
        lambda path: read_classes(path).classes,
        (("fry", "sauté"), ("give up",)),
    ),
    "pairs": (
        [["word1", "word2", "score"], ["sauté", "fry", 9.5], ["run", "eat", 0.25], ["go", "run", 7.0]],
        lambda path: tuple((a.lower(), b.lower(), n) for a, b, n in read_pairs(PairTable(path=path), "").pairs),
        (("sauté", "fry", 9.5), ("run", "eat", 0.25), ("go", "run", 7.0)),
    ),
    "labelled": (
        [["verb", "sentence", "index", "label"], *(["sauté", SENTENCE, 3, n % 2] for n in range(20))],
        lambda path: [
            (u.verb, u.lemmas[u.position], u.nonliteral) for u in read_labelled(GoldTable(path=path), "").uses
        ],
        [("sauté", "sautéed", n % 2 == 1) for n in range(20)],
    ),
}


def written(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()


def config(path):
    found = load_config(path)
    return found.language, choose_targets(found.targets, list).words, found.adaptive.distance, found.sample.balance


def key(path):
    return read_gold_senses(SenseGold(path=path), "", build_config(settings_for("out"))).senses


KINDS = {name: (written(rows), read, held) for name, (rows, read, held) in TABLES.items()} | {
    "word2vec": (
        "2 2\nsauté 0.5 -1\nrun 2 3.25\n",
        lambda path: {word: list(vector) for word, vector in read_vectors(path, ["sauté", "run"]).items()},
        {"sauté": [0.5, -1], "run": [2, 3.25]},
    ),
    "key": ("sauté.v i1 a/0.5 b/1.5\nrun.v i2 c\n", key, {"sauté": {"i1": "b"}, "run": {"i2": "c"}}),
    "config": (
        "output: o\ncorpora: {path: c, format: conllu}\nlanguage: no\ntargets:\n  words: [sauté, on, true]\n"
        "adaptive: {distance: 0.5}\nsample: {balance: yes}\n",
        config,
        ("no", ("on", "sauté", "true"), 0.5, True),
    ),
}
SAVINGS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank rows and spaces": lambda text: f"\n{text}".replace("\n", "  \n \n").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, suffix=""):
        path = tmp_path / f"my fílé{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", KINDS)
def test_text_files(saved, kind, saving):
    text, read, held = KINDS[kind]
    assert read(saved(SAVINGS[saving](text))) == held


@pytest.mark.parametrize("kind", KINDS)
def test_gzip_members_wrong_bytes_and_a_cut(saved, kind):
    text, read, held = KINDS[kind]
    members = gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode())
    assert read(saved(members, ".gz")) == held
    with pytest.raises(PolysparkError, match=r"fílé\.gz: the file is cut off"):
        read(saved(members[:-12], ".gz"))
    line = text.count("\n", 0, text.index("é")) + 1
    with pytest.raises(PolysparkError, match=f"fílé: .*line {line} is not UTF-8; save it as UTF-8"):
        read(saved(text.encode("latin-1")))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("title", ["", "My data, second try\n\n"])
@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize("kind", TABLES)
def test_tables(saved, kind, separator, title, case):
    rows, read, held = TABLES[kind]
    rows = [[str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows]
    assert read(saved(title + case(written(rows, separator)))) == held


@pytest.mark.parametrize("kind", ["targets", "classes", "pairs"])
def test_tables_need_no_header(saved, kind):
    rows, read, held = TABLES[kind]
    assert read(saved(written(rows[1:]))) == held


@pytest.mark.parametrize(
    ("text", "pos", "words"),
    [
        ("Run, eat\n", "verb", ("eat", "run")),
        ("Wortliste\nVerb\nrun\neat\n", "verb", ("eat", "run")),
        ("gloss\tlemma\tpos\nlaufen\trun\tverb\nessen\teat\tverb\n", "verb", ("eat", "run")),
        ("target\nword\nrun\n", "verb", ("run", "target", "word")),
        ("clause\nverb\nphrase\n", "noun", ("clause", "phrase", "verb")),
    ],
)
def test_target_lists(saved, text, pos, words):
    assert targets(saved(text), pos=pos) == words


def test_a_list_with_two_columns_of_words_needs_a_header(saved):
    with pytest.raises(PolysparkError, match="head the words' column"):
        targets(saved("run,verb\neat,verb\n"))


def test_decimal_commas_in_word2vec(saved):
    text, read, held = KINDS["word2vec"]
    assert read(saved(text.replace(".", ","))) == held


def test_a_key_set_twice_is_refused(saved):
    with pytest.raises(PolysparkError, match="'corpora' is set a second time in line 8"):
        load_config(saved(KINDS["config"][0] + "corpora: {path: d, format: bnc}\n"))


@pytest.mark.parametrize(("pos", "count"), [("verb", 2), ("noun", 1)])
def test_a_german_noun_is_not_the_verb_of_the_same_spelling(tmp_path, saved, pos, count):
    path = saved("<s>\nEssen\tVVFIN\tessen\nwir\tPPER\twir\nEssen\tNN\tEssen\nessen\tVVINF\tessen\n</s>\n")
    stored = sample(tmp_path / "run", path, "vertical", language="de", targets={"words": ["ESSEN"], "pos": pos})
    assert counts_of(stored) == {"essen": count}


def test_a_terminal_without_the_corpuss_letters(tmp_path, saved):
    settings = settings_for(tmp_path / "run", saved(conllu("I ran/run")), targets={"words": ["run", "бегать"]})
    command = [sys.executable, "-m", "polyspark", "sample", write_config(tmp_path / "c.yaml", settings)]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert rb"\u0431" in done.stdout
