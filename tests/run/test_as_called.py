"""The Python API with the types and in the processes that people call it with."""

import gc
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from polyspark import PolysparkError, find_senses

QUICK = {"models": ["random"]}
TEXTS = ["The pond froze.", None, "No verb here.", "They froze it. Then we froze, too.", "The pond froze."]
LINES = {"left": ["The <b>pond</b>", "We", None], "keyword": ["froze", "ran", None], "right": ["", "off", None]}


@pytest.fixture(params=["pyarrow", "pandas", "polars"])
def make_table(request):
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def column(table, name):
    values = table[name].to_pylist() if isinstance(table, pa.Table) else table[name].to_list()
    return [value if value == value else None for value in values]


def test_a_table_of_sentences_comes_back_with_a_row_for_each_use(make_table, spacy_pipelines, caplog):
    table = make_table({"n": [0, 1, 2, 3, 4], "form": list("abcde"), "body": TEXTS})
    rows = find_senses(table, "freeze", **QUICK).rows()
    assert type(rows) is type(table)
    assert column(rows, "n") == [0, 1, 2, 3, 3, 4] and column(rows, "form") == list("abcdde")
    assert column(rows, "sense_id") == ["freeze#1", None, None, "freeze#1", "freeze#1", "freeze#1"]
    assert "1 missing sentence(s) are passed over, the first at position 1" in caplog.text


def test_a_concordance_comes_back_row_by_row(make_table):
    found = find_senses(make_table(LINES | {"year": [1990, 1991, 1992]}), "freeze", **QUICK)
    assert column(found.rows(), "sense_id") == ["freeze#1", None, None]
    assert found.metadata()["year"].to_pylist() == ["1990"]


def test_near_misses_are_told(spacy_pipelines, caplog):
    found = find_senses(["The pond froze.", float("nan"), "A deep freeze came."], "freeze", **QUICK)
    assert found.rows()["form"].to_pylist() == ["froze", None, None]
    assert "Not counted: 1 word(s) that may be freeze" in caplog.text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["It froze.", 7], "^the sentence at position 1 is no string, but 7"),
        ({"a": ["It froze."], "b": ["So it did."]}, "^say with text_column="),
        ({"text": ["It froze."], "start": [2.0], "end": [7.0]}, r"^the table \(whose header is row 1\): row 2: 2:7"),
    ],
)
def test_bad_sentences_are_named_without_a_temporary_file(data, message):
    with pytest.raises(PolysparkError, match=message):
        find_senses(data, "freeze", **QUICK)


def test_a_pickled_result_holds_its_data():
    found = find_senses(LINES, "freeze", **QUICK)
    pickled, senses, rows = pickle.dumps(found), found.senses(), found.rows()
    del found
    gc.collect()
    restored = pickle.loads(pickled)
    assert restored.senses().equals(senses) and restored.rows().equals(rows)


def test_a_run_shows_itself_in_a_notebook():
    html = find_senses(LINES, ["freeze", "rum"], **QUICK)._repr_html_()
    assert "freeze#1" in html and "The &lt;b&gt;pond&lt;/b&gt; <b>froze</b>" in html
    assert "Not found: rum (nearest: run)." in html


@pytest.mark.parametrize(("start", "end"), [(3, 6), (10, 15), (9, 15), (8, 14), (9, 13), (14, 15), (-6, -1)])
def test_a_span_that_is_no_word_is_refused(tiny_demo, start, end):
    with pytest.raises(PolysparkError, match=r"is no word of.*UTF-16"):
        tiny_demo.disambiguate("The pond froze.", start, end, lemma="freeze")


@pytest.mark.parametrize(
    ("text", "start", "end"), [("It's ice", 2, 4), ("Don't", 0, 2), ("池が凍った", 2, 5), ("re-iced", 3, 7)]
)
def test_a_word_need_not_stand_between_spaces(tiny_demo, text, start, end):
    assert tiny_demo.disambiguate(text, start, end, lemma="freeze").lemma == "freeze"


def test_columns_and_whole_floats_will_do(tiny_demo):
    expected = tiny_demo.disambiguate("It froze.", 3, 8)
    texts = pa.chunked_array([["It froze."]])
    assert tiny_demo.disambiguate(texts, pa.array([3]), np.array([8.0]), lemma=pa.array(["freeze"])) == [expected]
    assert tiny_demo.disambiguate(texts[0], np.float32(3), pa.scalar(8)) == expected
    for arguments in [("It froze.", 3.5, 8), ("It froze.", float("nan"), 8), ([None], [3], [8]), (texts, 3, 8)]:
        with pytest.raises(PolysparkError, match="must be a"):
            tiny_demo.disambiguate(*arguments)


FORKING = """
import multiprocessing, sys, torch, polyspark
run = polyspark.open_run(sys.argv[1])

def sense(_):
    torch.ones(1 << 22).sum()  # as a model's own steps do, outside the encoder's threads
    return run.disambiguate("The river froze.", 10, 15)

torch.set_num_threads(2)
expected = sense(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(sense, [0]).get(120) == [expected]
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system does not fork")
def test_a_forked_pool_disambiguates_after_its_parent_has(tiny_demo):
    done = subprocess.run([sys.executable, "-c", FORKING, tiny_demo.folder.location], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
