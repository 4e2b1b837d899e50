import gzip
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polyspark import PolysparkError
from polyspark.corpus.formats.raw.passages import passages
from polyspark.report.summary import facts

from corpora import as_conllu, generate
from running import counts_of, marked, sample, uses_of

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
        ("c.rtf", r"{\rtf1 It ran.}", {}, "a formatted document; save it as plain text"),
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


def read(tmp_path, content, words, name="c.txt", **changes):
    (tmp_path / name).write_text(content)
    return sample(tmp_path / "run", tmp_path / name, "text", targets={"words": words}, **changes)


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("You’re late, and she’s early.", "be", ["You[’re] late, and she’s early.", "You’re late, and she[’s] early."]),
        ("They _never_ _knocked_ at all.", "knock", ["They never [knocked] at all."]),
        ("She rang,--knocked twice;--and left.", "knock", ["She rang,--[knocked] twice;--and left."]),
        ("She rang,—knocked twice.", "knock", ["She rang,—[knocked] twice."]),
        ("We dis-\ncovered a half-\nempty jar.", "discover", ["We [discovered] a half-empty jar."]),
        ("We dis\xadcovered pre-\nand post-war ﬁlms.", "discover", ["We [discovered] pre- and post-war films."]),
    ],
)
def test_typography_hides_no_use(tmp_path, text, word, expected):
    assert marked(read(tmp_path, text, [word])) == sorted(expected)


@pytest.mark.parametrize(
    ("name", "content", "corpus"),
    [
        ("c.txt", "7\tWe knocked twice\n8\tShe knocked, too\n", {}),
        ("c.txt", '{"id": 7, "text": "We knocked twice"}\n{"id": 8, "text": "She knocked, too"}\n', {}),
        ("c.txt", 'id,text\n7,We knocked twice\n8,"She knocked, too"\n', {}),
        ("c.csv", "My notes;\n\nID;Body\n7;We knocked twice\n;\n8;She knocked, too\n", {"text_column": "body"}),
        (
            "wiki_00",
            '<doc id="7" title="They knocked">\nThey knocked\n\nWe knocked twice\n</doc>\n'
            '<doc id="8" title="B">\nB\nShe knocked, too\n</doc>\n',
            {},
        ),
    ],
)
def test_only_the_text_of_a_structured_file_is_read(tmp_path, name, content, corpus):
    contexts = read(tmp_path, content, ["knock"], name, corpus=corpus).contexts().to_pylist()
    assert {row["document"]: row["text"] for row in contexts} == {"7": "We knocked twice", "8": "She knocked, too"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<?xml version="1.0"?>\n<a>We knocked.</a>', "not raw text, but XML"),
        ("<html><p>We knocked.</p></html>", "XML or HTML"),
        ("We\tPP\twe\nknocked\tVVD\tknock\n.\tSENT\t.\n", "looks like format: vertical"),
        ("We PRP we\nknocked VBD knock\ntwice RB twice\n", "words with their tags"),
        ("We_PRP knocked_VBD twice_RB ._.\n", "words with their tags"),
        ("We/ppss knocked/vbd twice/rb ./.\n", "words with their tags"),
        ("year,body\n1990,We knocked.\n1991,So did she.\n", "no column is headed 'text'.*'year', 'body'"),
    ],
)
def test_what_is_not_prose_is_refused(tmp_path, content, message):
    with pytest.raises(PolysparkError, match=f"c.txt: .*{message}"):
        read(tmp_path, content, ["knock"])


@pytest.mark.parametrize(
    "text",
    [
        "Dear Ann,\nwe knocked, waited\nand left, sadly.\n",
        "\tWe knocked.\n\tNobody came.\n\tWe left.\n",
        "<Laughter> We knocked and/or rang.\n",
        "Text\n\nWe knocked.\nNobody came.\n",
        "CHAPTER II\nPART ONE\nWe knocked.\n",
    ],
)
def test_prose_that_looks_a_little_like_something_else_is_read(tmp_path, text):
    assert counts_of(read(tmp_path, text, ["knock"])) == {"knock": 1}


def test_a_certain_form_counts_and_other_near_misses_are_shown(tmp_path):
    text = "The pond froze.\nA deep freeze came.\nWe had a thaw.\nThe snow thawed.\n"
    stored = read(tmp_path, text, ["freeze"])
    assert marked(stored) == ["The pond [froze]."]
    [line] = [line for heading, line in facts(stored) if heading == "Near misses"]
    assert line == "1 word(s) that may be freeze, such as 'freeze' as the NOUN 'freeze' in 'A deep freeze came.'"
    stored = sample(tmp_path / "run", tmp_path / "c.txt", "text", targets={"words": ["thaw"]})
    assert {lemma: tally.count for lemma, tally in stored.sample.near_misses.root.items()} == {"thaw": 1}


def test_a_name_is_not_taken_for_a_verb(tmp_path):
    with pytest.raises(PolysparkError, match=r"1 word.* may be draw, such as 'Drew'"):
        read(tmp_path, "Yesterday we met Mr. Drew in town.", ["draw"])


def test_german_forms_get_the_dictionarys_lemma(tmp_path):
    stored = read(tmp_path, "Der Hund fror. Du frierst doch. Ihr friert.", ["frieren"], language="de")
    assert counts_of(stored) == {"frieren": 3}
