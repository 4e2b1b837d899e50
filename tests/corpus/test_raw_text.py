import gzip
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polyspark import PolysparkError
from polyspark.corpus.formats.raw.passages import passages

from corpora import as_conllu, generate
from running import counts_of, sample, uses_of

pytestmark = pytest.mark.usefixtures("spacy_pipelines")

TEXTS = [f"The pond froze in {year}. Zoë didn't jump into it, but her dogs jumped." for year in range(1900, 1930)]
TARGETS = {"words": ["freeze", "jump"]}
EXPECTED = sorted(
    [("freeze", text[:23], 9, 14) for text in TEXTS]
    + [("jump", TEXTS[0][24:], 11, 15), ("jump", TEXTS[0][24:], 38, 44)]
)


def write(path):
    rows = [{"id": f"d{n:02}", "text": text} for n, text in enumerate(TEXTS)] + [{"id": "empty", "text": None}]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=7)
        return path
    wrapped = "\ufeff" + "\r\n".join(TEXTS).replace(" but ", "\r\n  but ")
    content = ("\n".join(map(json.dumps, rows)) if ".jsonl" in path.name else wrapped).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


@pytest.mark.parametrize("name", ["c.txt", "c.jsonl", "c.jsonl.gz", "c.parquet"])
@pytest.mark.parametrize("split_bytes", [301, 10**6])
def test_every_layout_gives_the_same_uses_however_it_is_split(tmp_path, monkeypatch, name, split_bytes):
    monkeypatch.setattr("polyspark.corpus.formats.text.Text.longest_split", split_bytes)
    stored = sample(tmp_path / "run", write(tmp_path / name), "text", targets=TARGETS)
    assert (counts_of(stored), uses_of(stored)) == ({"freeze": 30, "jump": 60}, EXPECTED)
    assert set(stored.contexts("jump")["document"].to_pylist()) == {"c.txt" if name == "c.txt" else "d00"}


def test_tagging_runs_in_several_processes(tmp_path, monkeypatch):
    monkeypatch.setattr("polyspark.corpus.formats.text.Text.longest_split", 800)
    monkeypatch.setattr("polyspark.corpus.splits._TASK_BYTES", (1, 10**9))
    monkeypatch.setattr("polyspark.engines.choice.cpu_count", lambda: 2)
    assert uses_of(sample(tmp_path / "run", write(tmp_path / "c.txt"), "text", targets=TARGETS)) == EXPECTED


def test_german_particles_are_joined(tmp_path):
    (tmp_path / "c.txt").write_text("Der Film fängt um acht Uhr an. Wir wollen jetzt anfangen.")
    stored = sample(tmp_path / "run", tmp_path / "c.txt", "text", language="de", targets={"words": ["anfangen"]})
    assert counts_of(stored) == {"anfangen": 2}


@pytest.mark.parametrize(
    ("text", "lines", "expected"),
    [
        ("Title\n\nIt ran\naway.\nNo\tmore", False, ["Title", "It ran away.", "No more"]),
        ("Title\n\nIt ran\naway.\nNo\tmore", True, ["Title", "It ran", "away.", "No more"]),
        (
            "One two. Three " * 1000,
            False,
            [("One two. Three " * 667)[:9998], ("Three " + "One two. Three " * 333)[:-1]],
        ),
        ("x" * 10_001, False, ["x" * 10_000, "x"]),
    ],
    ids=["wrapped", "lines", "long", "endless"],
)
def test_passages(text, lines, expected):
    assert [passage for passage, _ in passages([(text, "")], lines=lines)] == expected


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("c.txt", "It ran.", {"tagger": "en_core_web_xxl"}, "python -m spacy download en_core_web_xxl"),
        ("c.jsonl", '{"body": "It ran."}', {}, "no 'text', the text_column; did you mean 'body'"),
        ("c.jsonl", '{"text": ["It", "ran"]}', {}, "holds list, not text"),
        ("c.jsonl", '{"text": "It ra', {}, "not JSON Lines"),
        ("c.parquet", "PAR1 and no more", {}, "cut off, or is no Parquet"),
        ("c.txt", as_conllu(generate(1)), {}, "looks like format: conllu"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named(tmp_path, name, content, settings, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(PolysparkError, match=message):
        sample(tmp_path / "run", tmp_path / name, "text", corpus=settings)


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(PolysparkError, match=r"pip install '\.\[text\]'"):
        sample(tmp_path / "run", write(tmp_path / "c.txt"), "text")
