import json
import subprocess
import sys
from collections import Counter

import pytest

from polyspark.report.profile import Detail, mostly_form, profile_of

from corpora import conllu
from running import cli, run, sample


def shown(stored, *arguments):
    return json.loads(cli("show", stored.folder.location, *arguments, "--json").stdout)


@pytest.mark.parametrize(("model", "layer"), [("mpro", 2), ("mpro", 1), ("aggr", 2)])
def test_a_profile_agrees_with_the_runs_tables(tiny_demo, model, layer):
    profile = shown(tiny_demo, "Freeze", "--model", model, "--layer", layer, "--lines", 3)
    assigned = tiny_demo.assignments(model, layer, "freeze")["sense_id"].to_pylist()
    contexts = tiny_demo.contexts("freeze").to_pylist()
    senses, classes = (table(model, layer, "freeze").to_pylist() for table in (tiny_demo.senses, tiny_demo.classes))
    assert profile["gold_classes"] == {"classes.txt": ["cooking", "change of amount"]}
    assert profile["forms"] == Counter(use["text"][use["start"] : use["end"]].lower() for use in contexts)
    for sense, stored, classed in zip(profile["senses"], senses, classes, strict=True):
        own = [use for use, name in zip(contexts, assigned, strict=True) if name == stored["sense_id"]]
        assert (sense["sense_id"], sense["class_id"]) == (stored["sense_id"], classed["class_id"])
        assert sense["share"] == pytest.approx(stored["share"], abs=1e-4)
        assert sense["forms"] == Counter(use["text"][use["start"] : use["end"]].lower() for use in own)
        assert sense["corpora"] == {"demo": len(own)}
        for line, use in zip(sense["lines"], own[:3], strict=True):
            assert "".join([*line["left"], line["word"], *line["right"]]).strip("…") in use["text"]
        exact = tiny_demo.nearest(sense["sense_id"], 8, model, layer).to_pydict()
        assert sense["nearest"] == pytest.approx(dict(zip(exact["sense_id"], exact["cosine"], strict=True)), abs=1e-3)


def test_a_separated_particle_is_marked_and_part_of_the_form(german):
    profile = shown(german, "anfangen")
    assert (profile["forms"], profile["corpora"]) == ({"fängt … an": 3}, {"apart": 3})
    lines = sorted((line["left"], line["right"]) for sense in profile["senses"] for line in sense["lines"])
    assert lines[0] == (["", "An", " "], [" es ."])
    assert lines[1][1][0].count("sehr") < 20 and lines[1][1][1:] == ["an", " ."]
    assert lines[2] == (["🙂 Öl "], [" später ", "an", " ."])
    text = cli("show", german.folder.location, "anfangen").stdout
    assert "Öl [fängt] später [an] ." in text and "spät [an]" in text and "apart, brief" in text


def test_a_baseline_that_was_not_evaluated_has_senses_but_no_classes(german):
    [sense] = shown(german, "wenden", "--model", "sgns")["senses"]
    assert (sense["share"], sense["class_id"], sense["nearest"]) == (1, None, {})


@pytest.mark.parametrize(
    ("of_sense", "others", "flagged"),
    [
        ({"froze": 2, "frozen": 8}, {"froze": 30}, "frozen"),
        ({"froze": 3, "frozen": 7}, {"froze": 30}, None),
        ({"frozen": 9}, {"froze": 30}, None),
        ({"frozen": 20}, {"froze": 30, "frozen": 11}, None),
        ({}, {"froze": 30}, None),
    ],
    ids=["one form", "mixed", "tiny", "as the verb is", "empty"],
)
def test_the_flag_on_a_sense_of_one_form(of_sense, others, flagged):
    assert mostly_form(of_sense, Counter(of_sense) + Counter(others)) == flagged


def test_the_flag_reaches_the_terminal_and_the_page(tmp_path, browser):
    sentences = [f"the lake {n} was frozen/freeze solid" for n in range(12)]
    sentences += [f"banks {form}/freeze {n} assets" for n in range(8) for form in ("freeze", "freezes")]
    (tmp_path / "c").write_text(conllu(*sentences))
    run(tmp_path / "run", tmp_path / "c", mpro={"k": 2})
    assert cli("show", tmp_path / "run", "freeze").stdout.count("mostly one form: 100% “frozen”, against 43%") == 1
    browser.open(tmp_path / "run/report.html", "#verb=freeze")
    [flag] = browser.texts(".flag")
    assert "100% “frozen”, against 43%" in flag


def test_senses_share_out_a_verbs_lines(tiny_demo):
    senses = profile_of(tiny_demo, "grill", "mpro", None, Detail(lines=8, lines_per_verb=1))["senses"]
    assert len(senses) > 1 and {len(sense["lines"]) for sense in senses} == {1}


def test_corpus_text_stays_text_and_show_works_between_stages(tmp_path):
    (tmp_path / "c").write_text("# newdoc id = [red]\x1b[0m\n" + conllu("[bold]\x1b[2J\u202e r\x07an/run :smile:"))
    targets = {"words": ["run", "glorp"]}
    run(tmp_path / "run", tmp_path / "c", targets=targets, models=["random"])
    before = cli("show", tmp_path / "run", "run").stdout
    assert "[bold] [2J  [r an] :smile:" in before and "c, [red] [0m" in before
    assert all(map(str.isprintable, before.splitlines()))
    assert "does not occur in the corpora" in cli("show", tmp_path / "run", "glorp").stderr
    sample(tmp_path / "run", tmp_path / "c", targets=targets, seed=1)
    assert cli("show", tmp_path / "run", "run").stdout == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gril"], "'gril' is no target of this run; did you mean 'grill'?"),
        (["xxxxx"], "'xxxxx' is no target of this run\n"),
        (["grill", "--model", "hdp"], "has the models"),
        (["grill", "--layer", 7], "layers [2, 1], not 7"),
    ],
)
def test_bad_input_gets_one_line(tiny_demo, arguments, message):
    result = cli("show", tiny_demo.folder.location, *arguments)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert message in result.stderr


def test_a_folder_that_is_no_run(tmp_path):
    assert "not a polyspark run" in cli("show", tmp_path, "grill").stderr


def test_show_imports_nothing_heavy(tiny_demo):
    command = [sys.executable, "-X", "importtime", "-m", "polyspark", "show", tiny_demo.folder.location, "grill"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "grill#1" in done.stdout
    heavy = {"numba", "torch", "sklearn", "scipy", "pandas.core", "jinja2"}
    assert {"pyarrow", *heavy} & set(done.stderr.split()) == {"pyarrow"}
