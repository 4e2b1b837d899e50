import json
import os
import subprocess
import sys

import pytest

from polyspark import open_run
from polyspark.config.file import load_config
from polyspark.models.table import with_sample_size

from corpora import conllu
from running import ROOT, TINY, cli, settings_for, write_config


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path / "c.yaml", settings_for(tmp_path / "run"))


def test_stages_summary_and_status(tmp_path, config):
    (tmp_path / "c").write_text(conllu("I ran/run", "x/[bold]\x1bc", "y/_"))
    overrides = [f"corpora.0.path={tmp_path / 'c'}", 'targets={words: [run, glorp, "[bold]\\ec"]}']

    def status():
        return json.loads(cli("status", tmp_path / "run", "--json").stdout)

    result = cli("sample", config, *overrides)
    summary = " ".join(result.stdout.split())
    assert "Missing verbs 1: glorp" in summary
    assert "[bold] c (1), run (1)" in summary and "\x1b" not in summary
    assert "verbs with an unknown lemma: 1" in summary
    assert "Scanning" in result.stderr and "/s" in result.stderr
    assert (status()["stages"], status()["files_scanned"]) == (["sample"], 1)

    cli("induce", config, *overrides)
    assert (status()["files_scanned"], status()["contexts_encoded"]) == (0, 2)
    assert "report.html" in cli("run", config, *overrides).stdout
    assert (status()["stages"], status()["contexts_encoded"]) == (["sample", "induce", "evaluate"], 0)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sample.per_targt=5", "c.yaml: sample: unknown key 'per_targt'; did you mean 'per_target'?"),
        ("modles=[mpro]", "did you mean 'models'?"),
        ("models=[mpor]", "models: there is no model 'mpor'; did you mean 'mpro'?"),
        ("models=static", "static.vectors"),
        ("sample.per_target=0", "sample.per_target: Input should be greater than 0"),
        ("encoder.layers=[8]", "has the layers 0 to 2, not 8"),
        ("encoder.layers=-1", "has the layers 0 to 2, not -1"),
        ("encoder.model=./no/such/folder", "neither a folder nor a model"),
        ("corpora.0.path=gone.conllu", "gone.conllu: no such file"),
        ("corpora.1.path=x", "no position in a list of 1"),
        ("corpora.0.columns=[word]", "only for format: vertical"),
        ("evaluate.classes=gone.txt", "gone.txt: cannot read the file"),
        ("targets={}", "no targets"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_bad_settings_get_one_line_before_any_work(tmp_path, config, override, message):
    result = cli("run", config, override)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("text", "message"), [(None, "cannot read"), ("a: [", "not valid YAML"), ("", "holds keys")])
def test_bad_config_files(tmp_path, text, message):
    if text is not None:
        (tmp_path / "c.yaml").write_text(text)
    result = cli("run", tmp_path / "c.yaml")
    assert result.exit_code == 1
    assert "c.yaml" in result.stderr and message in result.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/paper1*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_hold_the_papers_settings(path):
    config = load_config(path)
    assert (config.per_target, config.evaluate.k_range, config.mpro.k) == (100, (5, 50), None)


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/*decow*.yaml")) + sorted(ROOT.glob("conf/paper2-open*")))
def test_paper_2_configs_load(path):
    config = with_sample_size(load_config(path))
    assert (config.skipgram.dimensions, config.per_target) == (400, 100 if "bert" in path.name else 5000)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "polyspark", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert {"typer", "torch", "ray", "pyspark", "pyarrow", "numba"} & set(imports) == {"typer"}


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT], check=True)
    command = [
        sys.executable,
        site / "bin/polyspark",
        "demo",
        "--output",
        "out",
        f"encoder.model={TINY}",
        "encoder.layers=[2]",
    ]
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": "", "JAVA_HOME": ""}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(heading in done.stdout for heading in ["printed F1", "bounded F1", "B-Cubed", "chance"])

    assert open_run(tmp_path / "out").manifest.settings["corpora"][0]["path"].startswith(str(site))
