import subprocess
import sys
from collections import Counter
from functools import partial

import pytest
from scipy.stats import chisquare

from polyspark import PolysparkError
from polyspark.sampling import stratum
from polyspark.sampling.reservoir import Reservoir
from polyspark.sampling.scan import Scanner

from corpora import WRITERS, as_conllu, conllu, generate, occurrences
from running import counts_of, sample, settings_for, uses_of, write_config

SEVEN = {"per_target": 7}


@pytest.mark.parametrize("format", list(WRITERS))
@pytest.mark.parametrize("split_bytes", [211, 3001, 10**9])
def test_sample_is_the_smallest_ids_with_the_smallest_source_however_work_is_cut(
    tmp_path, monkeypatch, format, split_bytes
):
    corpus, path = generate(split_bytes), tmp_path / "corpus"
    path.write_text(WRITERS[format](corpus))
    everything = sample(tmp_path / "all", path, format, sample={"per_target": 10**6})

    monkeypatch.setattr("polyspark.corpus.splits.SPLIT_BYTES", split_bytes)
    monkeypatch.setattr("polyspark.corpus.splits._TASK_BYTES", (1, 9000))
    monkeypatch.setattr(stratum, "_CONTEXTS_PER_MERGE", (10, 10))
    monkeypatch.setattr(stratum, "Scanner", partial(Scanner, block_bytes=500, flush_bytes=4000))
    monkeypatch.setattr("polyspark.corpus.decoding.FIRST_BYTES", 500)
    monkeypatch.setattr(Reservoir, "worth_cutting", True)
    stored = sample(tmp_path / "run", path, format, sample=SEVEN)

    assert counts_of(stored) == counts_of(everything)
    for lemma in counts_of(stored):
        rows = stored.contexts(lemma).to_pylist()
        assert rows == sorted(everything.contexts(lemma).to_pylist(), key=lambda row: row["context_id"])[:7]
        for row in rows:
            use = (lemma, row["text"], row["start"], row["end"])
            assert row["document"] == min(each[4] for each in occurrences(corpus) if each[:4] == use)


def test_context_ids_do_not_depend_on_the_format(tmp_path):
    ids = set()
    for format, write in WRITERS.items():
        (tmp_path / format).write_text(write(generate(6)))
        stored = sample(tmp_path / f"run-{format}", tmp_path / format, format, sample=SEVEN)
        ids.add(tuple(stored.contexts()["context_id"].to_pylist()))
    assert len(ids) == 1


def test_sample_is_uniform_and_follows_the_seed(tmp_path):
    (tmp_path / "c").write_text(conllu(*(f"{n} ran/run" for n in range(4000))))
    samples = [uses_of(sample(tmp_path / "run", tmp_path / "c", seed=n, sample={"per_target": 1000})) for n in (0, 1)]
    for uses in samples:
        tenths = Counter(int(text.split()[0]) // 400 for _, text, _, _ in uses)
        assert chisquare(list(tenths.values())).pvalue > 0.01
    assert 200 < len(set(samples[0]) & set(samples[1])) < 300


def test_an_added_file_alone_is_scanned_and_gives_the_sample_of_the_whole(tmp_path):
    texts = tmp_path / "texts"
    texts.mkdir()
    (texts / "b.conllu").write_text(as_conllu(generate(7)))
    sample(tmp_path / "grown", texts, sample=SEVEN)
    (texts / "a.conllu").write_text(as_conllu(generate(8)))
    grown, fresh = (sample(tmp_path / name, texts, sample=SEVEN) for name in ("grown", "fresh"))
    assert (grown.manifest.counters.files_scanned, fresh.manifest.counters.files_scanned) == (1, 2)
    assert grown.contexts().equals(fresh.contexts())
    assert grown.counts().equals(fresh.counts())

    (texts / "a.conllu").unlink()
    assert counts_of(sample(tmp_path / "fresh", texts, sample=SEVEN)) == Counter(u[0] for u in occurrences(generate(7)))


def test_a_long_sentence_full_of_targets_is_sampled_and_one_past_the_limit_refused(tmp_path):
    (tmp_path / "c").write_text(conllu("ran/run " * 12_000 + "off"))
    stored = sample(tmp_path / "run", tmp_path / "c", sample=SEVEN)
    assert (counts_of(stored), len(stored.contexts())) == ({"run": 12_000}, 7)
    (tmp_path / "c").write_text(conllu("ran/run " + "x" * 2**20))
    with pytest.raises(PolysparkError, match="longer than the limit of 1 MB"):
        sample(tmp_path / "run", tmp_path / "c")


def test_any_lemma_round_trips(tmp_path):
    lemmas = ["..", "a/b", "con", "null", "007", "a=b", "x" * 5000, "ß"]
    (tmp_path / "c").write_text(conllu(*(f"w/{lemma}" for lemma in lemmas)))
    stored = sample(tmp_path / "run", tmp_path / "c")
    assert [stored.contexts(lemma)["lemma"].to_pylist() for lemma in lemmas] == [[lemma] for lemma in lemmas]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "c").write_text(conllu("ran/run", "runs/Run", "ate/eat", "fell/fall", "falls/fall"))
    return tmp_path / "c"


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ({"words": ["RUN", " eat", "fly"]}, {"eat": 1, "fly": 0, "run": 2}),
        ({"min_count": 2}, {"fall": 2, "run": 2}),
        ({"words": ["run", "eat"], "min_count": 2}, {"run": 2}),
    ],
)
def test_targets(tmp_path, corpus, targets, expected):
    assert counts_of(sample(tmp_path / "run", corpus, targets=targets)) == expected


@pytest.mark.parametrize("text", ["run\neat", "\ufeffVerb\r\n\r\nRun \r\nEAT\r\n", "# mine\nlemma,n\nrun,4\neat,2\n"])
def test_target_files(tmp_path, corpus, text):
    (tmp_path / "list").write_text(text)
    assert counts_of(sample(tmp_path / "run", corpus, targets={"file": str(tmp_path / "list")})) == {"eat": 1, "run": 2}


def test_no_target_found(tmp_path, corpus):
    with pytest.raises(PolysparkError, match=r"/c: no target \(fly"):
        sample(tmp_path / "run", corpus, targets={"words": ["fly"]})


def test_sampling_imports_neither_torch_nor_an_engine(tmp_path, corpus):
    config = write_config(tmp_path / "c.yaml", settings_for(tmp_path / "run", corpus))
    program = (
        f"import sys; from polyspark.cli import app; app(['sample', {str(config)!r}], standalone_mode=False);"
        "print('LOADED', {'torch', 'ray', 'pyspark', 'polyspark.sampling.scan'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "LOADED {'polyspark.sampling.scan'}" in output
