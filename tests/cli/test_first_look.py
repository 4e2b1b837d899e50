"""`polyspark senses` and `init`, and a concordance's way back to its user."""

import csv
import re
from pathlib import Path

import openpyxl
import pytest

from polyspark import open_run
from polyspark.config.file import load_config

from corpora import conllu
from running import TINY, cli, counts_of

QUICK = ["models=[random]"]
TWO_SENSES = ["models=[mpro]", "mpro.k=2", f"encoder.model={TINY}", "encoder.layers=[2]"]
ROWS = [
    ["My search"],
    ["Left", "Hit", "Right", "Sense_ID"],
    *([f"The {thing}", "cracked", "in the frost", "-1"] for thing in ("ice", "vase", "pipe", "ice")),
    *([f"=She; {who}", "cracks", "a joke", "x"] for who in ("too", "alone", "again")),
    ["We", "mended", "it", ""],
]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def succeed(*arguments):
    result = cli(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def write_csv():
    with Path("lines.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(ROWS)


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("c.txt", conllu("It cracked/crack"), "conllu"),
        ("c.txt", "1\tIt\tit\tPRON\n2\tcracked\tcrack\tVERB\n3\t.\t.\tPUNCT\n", "vertical"),
        ("c.vert", "<s>\nIt\tPP\tit-d\ncracked\tVVD\tcrack-v\n</s>\n", "vertical"),
        ("c.xml", '<TEI><s><w lemma="crack" pos="VERB">cracked</w></s></TEI>', "tei"),
        ("c.xml", '<bncDoc><s><w hw="crack" pos="VERB">cracked</w></s></bncDoc>', "bnc"),
        ("c.txt", "1\tThe ice\tcracked\tat last\ta.txt\n", "concordance"),
        ("c.txt", "left\tnode\tright\nIt\tcracked\tnow\nWe\tcracked\tit\n", "concordance"),
        ("c.csv", "year,Sentence\n1990,The ice cracked at last.\n", "text"),
        ("c/AA/wiki_00", "The ice cracked at last.\n", "text"),
    ],
)
def test_the_format_is_taken_from_the_file(request, name, content, format):
    if format == "text":
        request.getfixturevalue("spacy_pipelines")
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)
    printed = succeed("senses", name.partition("/")[0], "crack", *QUICK)
    assert "crack#1" in printed and "[cracked]" in printed and format in printed
    assert printed.endswith(f"Report: {Path.cwd()}/runs/c-crack/report.html\n")
    assert Path("runs/c-crack/report.html").is_file()


def test_another_language_must_be_named():
    Path("c.conllu").write_text(conllu(*(f"Wir wollen heute wirklich nicht schwimmen/schwimmen {n}" for n in range(9))))
    assert "--language de" in cli("senses", "c.conllu", "schwimmen", *QUICK).stderr
    assert "schwimmen#1" in succeed("senses", "c.conllu", "schwimmen", "--language", "de", *QUICK)


@pytest.mark.parametrize("per_target", [100, 4])
def test_a_concordance_comes_back_whole_with_its_senses(per_target):
    write_csv()
    succeed("senses", "lines.csv", "crack", "--table", "out.csv", f"sample.per_target={per_target}", *TWO_SENSES)
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.reader(file, delimiter=";"))
    assert [[cell.removeprefix("'") for cell in row[:4]] for row in written] == ROWS
    assert (written[1][4], written[2][3], written[6][0]) == ("sense_id_2", "-1", "'=She; too")
    senses = [{row[4] for row in rows} for rows in (written[2:6], written[6:9])]
    assert sorted(senses, key=min) == [{"crack#1"}, {"crack#2"}]
    assert "out.csv: the file exists" in cli("senses", "lines.csv", "crack", "--table", "out.csv").stderr


def test_a_workbook_keeps_its_sheets_and_text_stays_text():
    write_csv()
    succeed("senses", "lines.csv", "crack", "--table", "first.xlsx", *QUICK)
    workbook = openpyxl.load_workbook("first.xlsx")
    assert (workbook.active["A7"].value, workbook.active["A7"].data_type) == ("=She; too", "s")
    workbook.create_sheet("sums")["A1"] = "=1+1"
    workbook.save("first.xlsx")
    assert "Tagged 7 row(s)" in succeed("tag", "runs/lines-crack", "first.xlsx", "--output", "second.xlsx")
    workbook = openpyxl.load_workbook("second.xlsx")
    assert workbook["sums"]["A1"].data_type == "f"
    assert [cell.value for cell in workbook.active[3]].count("crack#1") == 2


def test_init_writes_a_config_that_runs_and_replaces_none():
    write_csv()
    succeed("init", "lines.csv", "crack", "no", *QUICK)
    assert "# spark: {master:" in Path("polyspark.yaml").read_text()
    succeed("run", "polyspark.yaml")
    assert counts_of(open_run("runs/lines-crack-no")) == {"crack": 7, "no": 0}
    assert "the file exists" in cli("init").stderr


def test_every_commented_setting_of_a_bare_init_is_right():
    succeed("init", "mine.yaml")
    Path("mine.yaml").write_text(re.sub(r"(?m)^# (\w+: )", r"\1", Path("mine.yaml").read_text()))
    config = load_config("mine.yaml")
    assert (config.targets.words, config.ray.address) == (["freeze", "jump"], "auto")
