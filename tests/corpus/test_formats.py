"""What every corpus format must do, and that a few lines of plain Python are enough to add one."""

import gzip
import json
import pickle
import re
import sys
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from polyspark import PolysparkError
from polyspark.config.corpus import Corpus
from polyspark.config.file import build_config
from polyspark.corpus.formats.base import Format
from polyspark.corpus.formats.plain import PlainFormat, Sentence, Token
from polyspark.corpus.formats.table import FORMATS, format_named, guess_format
from polyspark.corpus.listing import list_files
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import split_files
from polyspark.corpus.streams import OpenFile
from polyspark.pipeline.tagging.stage import tag_corpus
from polyspark.store.skipped import Skipped

from corpora import WRITERS, generate, occurrences
from running import counts_of, run, sample, settings_for, uses_of


class Rows(PlainFormat):
    """A sentence on each line, as JSON: its document and its tokens."""

    suffixes = (".rows",)
    boundary = re.compile(rb"\n")

    def sentences(self, lines, corpus):
        for line in lines:
            document, tokens = json.loads(line)
            yield Sentence([Token(*token) for token in tokens], document)


def as_rows(corpus):
    return "".join(
        json.dumps([document, [(t.form, t.lemma, "VERB" if t.verb else "X", t.space) for t in sentence]]) + "\n"
        for document, sentences in corpus.items()
        for sentence in sentences
    )


EXAMPLES = {name: write(generate(1)) for name, write in (WRITERS | {"rows": as_rows}).items()}
EXAMPLES["text"] = "".join(f"Zoë jumped {number} times.\n" for number in range(200))
EXAMPLES["concordance"] = "left,keyword,right\n" + "".join(f"Zoë,jumped,{number} times\n" for number in range(200))
_TEI_SENTENCES = (f'<s><w>Zoë</w> <w lemma="jump" pos="VERB">jumped</w> <w>{n}</w></s>\n' for n in range(200))
EXAMPLES["tei"] = f"<TEI>{''.join(_TEI_SENTENCES)}</TEI>"


@pytest.fixture(autouse=True)
def rows_in_table(monkeypatch):
    monkeypatch.setitem(sys.modules, "own_formats", SimpleNamespace(ROWS=Rows()))
    monkeypatch.setitem(FORMATS, "rows", "own_formats:ROWS")


@pytest.fixture(params=[*FORMATS, "rows"])
def name(request):
    if format_named(request.param).is_slow_to_start:
        request.getfixturevalue("spacy_pipelines")
    return request.param


def texts_in(path, format, split_bytes=None, **corpus):
    files, _ = list_files(build_config(settings_for("out", path, format, corpus)))
    texts = []
    with OpenFile() as open_file:
        for split in split_files(pickle.loads(pickle.dumps(files)), split_bytes):
            for block in SplitReader(split, open_file, Skipped(), 1000):
                texts += block.texts(block.sentence_of(block.sentences[:-1, 0])).to_pylist()
    return texts


def test_every_format_keeps_the_contract(tmp_path, name):
    format = format_named(name)
    assert isinstance(format, Format) and name == name.lower()
    assert format.suffixes and all(re.fullmatch(r"\.[a-z0-9.]+", suffix) for suffix in format.suffixes)
    assert (format.signature is None) == (not format.signature_in_words)
    assert set(format.settings) <= set(Corpus.model_fields)

    path = tmp_path / f"c{format.suffixes[0]}"
    path.write_text("")
    assert texts_in(tmp_path, name) == []
    path.write_text("\t<?\x01 {\n" * 50)
    with suppress(PolysparkError):  # and no other error
        texts_in(tmp_path, name)

    if name not in EXAMPLES:
        pytest.skip(f"corpora.WRITERS cannot write {name}")
    content = EXAMPLES[name]
    assert guess_format(content.encode()) == (name if format.signature else None)
    path.write_text(content)
    texts = texts_in(tmp_path, name)
    assert len(texts) > 100
    assert texts_in(tmp_path, name, split_bytes=2000) == texts
    path.write_text(content, encoding="utf-16", newline="\r\n")
    assert texts_in(tmp_path, name, encoding="utf-16") == texts
    path.unlink()
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(content.encode()))
    assert texts_in(tmp_path, name, split_bytes=2000) == texts


@pytest.mark.parametrize(
    ("format", "settings", "message"),
    [
        ("CoNLL", {}, "format must be one of .*conllu.*, not 'conll'; did you mean 'conllu'"),
        (
            "bnc",
            {"tagset": "penn", "verb_tags": "V"},
            "tagset, verb_tags can be set only for format: conllu or vertical",
        ),
        ("rows", {"lines": True}, "lines can be set only for format: text"),
        ("vertical", {"columns": ["word", "pos"]}, "columns must name 'lemma' exactly once"),
    ],
)
def test_settings_that_do_not_suit_the_format_are_refused_before_any_work(tmp_path, format, settings, message):
    with pytest.raises(PolysparkError, match=f"^corpus c: {message}"):
        sample(tmp_path / "run", tmp_path / "missing", format, settings)
    assert not (tmp_path / "run").exists()


def test_a_plain_format_is_sampled_indexed_and_tagged(tmp_path):
    corpus, path = generate(1, documents=30), tmp_path / "c.rows.gz"
    path.write_bytes(gzip.compress(as_rows(corpus).encode()))
    expected = list(occurrences(corpus))
    settings = {"models": ["random", "sgns"], "sample": {"per_target": 10**5}, "skipgram": {"epochs": 1}}
    stored = run(tmp_path / "run", path, "rows", **settings)
    assert counts_of(stored) == Counter(use[0] for use in expected)
    assert uses_of(stored) == sorted({use[:4] for use in expected})

    tag_corpus(stored, str(path), str(tmp_path / "out.parquet"), model="sgns")
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert [(r["lemma"], r["text"], r["start"], r["end"], r["document"]) for r in rows] == expected
    tag_corpus(stored, str(path), str(tmp_path / "out.conllu"), model="sgns")
    assert re.findall("SenseId=(.*)", (tmp_path / "out.conllu").read_text()) == [row["sense_id"] for row in rows]


def test_a_plain_format_s_heads_join_particles(tmp_path):
    tokens = [
        ("Er", "er", "PRON", True, 2),
        ("fängt", "fangen", "VERB", True, 0),
        ("an", "an", "ADP", True, 2, "compound:prt"),
    ]
    (tmp_path / "c").write_text(json.dumps([None, tokens]))
    assert counts_of(sample(tmp_path / "run", tmp_path / "c", "rows", language="de")) == {"anfangen": 1}


def test_a_line_that_a_plain_format_cannot_read_is_named(tmp_path):
    (tmp_path / "c").write_text(as_rows(generate(1)) + "no JSON\n")
    with pytest.raises(PolysparkError, match=r"/c: Expecting value.*at 'no JSON'; does the file match format: rows"):
        sample(tmp_path / "run", tmp_path / "c", "rows")
