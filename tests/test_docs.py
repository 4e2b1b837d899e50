"""Runs the code blocks of the README and the docs, each page's in order, beside the demo's run."""

import gzip
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from polyspark.config.file import build_config

from running import DEMO, ROOT, cli, settings_for

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
# What cannot run here, or is run by another test.
ELSEWHERE = re.compile(
    r"make |docker |kubectl |ray (up|dashboard) |export "
    r"|(spark-submit|ray job submit|python jobs/|SPARK_MASTER=|deploy/)"  # tests/engines
    r"|polyspark fetch(?! --dry-run)|polyspark run conf/"  # they need GitHub, or corpora that are not ours to ship
    r"|python benchmarks/|polyspark serve "
)


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_code_blocks_run(tmp_path, monkeypatch, bert_demo, spacy_pipelines, page):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(bert_demo.folder.location, "runs/demo")
    Path("novels").mkdir()
    sentences = (DEMO / "corpus.conllu").read_text().split("\n\n")
    wanted = "".join(f"{each}\n\n" for each in sentences if re.search("\t(freeze|jump)\t", each))
    Path("novels/a.conllu.gz").write_bytes(gzip.compress(wanted.encode()))
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            build_config(settings_for("run") | yaml.safe_load(code))
            if file := re.match(r"# (\S+\.yaml)\n", code):
                Path(file[1]).write_text(code)
        elif language != "text":
            assert language == "sh"
            for line in code.replace("\\\n", "").splitlines():
                if (words := shlex.split(line, comments=True)) and not ELSEWHERE.match(line):
                    assert words[0] == "polyspark", line
                    result = cli(*words[1:])
                    assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], file
