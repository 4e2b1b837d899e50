"""A corpus that shrinks, and a file that changes without showing it."""

import gzip
import os

import pytest

from polyspark import open_run

from corpora import conllu
from running import cli, counts_of, settings_for, write_config


@pytest.fixture
def config(tmp_path):
    """Of a published run on ten files in one folder, one file beside it, and a far larger second corpus."""
    (tmp_path / "texts/disk").mkdir(parents=True)
    for number, name in enumerate(["own", *(f"disk/{n}" for n in range(10))]):
        (tmp_path / f"texts/{name}.conllu").write_text(conllu(*(f"{number} ran/run {n}" for n in range(5))))
    (tmp_path / "large").write_text(conllu(*(f"{n} ate/eat" for n in range(1000))))
    corpora = [{"name": name, "path": str(tmp_path / name), "format": "conllu"} for name in ("texts", "large")]
    file = write_config(tmp_path / "c.yaml", settings_for(tmp_path / "run", corpora=corpora, models=["random"]))
    assert cli("run", file).exit_code == 0
    return file


def uses(tmp_path):
    return counts_of(open_run(tmp_path / "run"))["run"]


@pytest.mark.parametrize("arguments", [["run"], ["sample"], ["run", "seed=1"]])
def test_a_run_stops_each_time_that_much_of_a_corpus_is_missing(tmp_path, config, arguments):
    command = [arguments[0], config, *arguments[1:]]
    for _ in range(2):
        (tmp_path / "texts/disk").rename(tmp_path / "unmounted")
        published = (tmp_path / "run/manifest.json").read_bytes()
        result = cli(*command)
        assert result.exit_code == 1
        assert "10 file(s) are missing: disk/0.conllu" in result.stderr and "--accept-loss" in result.stderr
        assert (tmp_path / "run/manifest.json").read_bytes() == published

        assert cli(*command, "--accept-loss").exit_code == cli(*command).exit_code == 0
        assert uses(tmp_path) == 5
        (tmp_path / "unmounted").rename(tmp_path / "texts/disk")
        cli(*command)
        assert uses(tmp_path) == 55


def test_files_that_return_need_no_work(tmp_path, config):
    (tmp_path / "texts/disk").rename(tmp_path / "unmounted")
    assert cli("run", config).exit_code == 1
    (tmp_path / "unmounted").rename(tmp_path / "texts/disk")
    assert "0 files scanned, 0 contexts encoded, 0 verbs" in cli("run", config).stdout


def test_files_that_were_emptied_count_as_lost(tmp_path, config):
    for file in (tmp_path / "texts/disk").iterdir():
        file.write_text("")
    assert "10 file(s) are shorter" in cli("run", config).stderr


def test_removing_a_few_files_compressing_all_or_naming_another_path_needs_no_confirmation(tmp_path, config):
    for number, file in enumerate(sorted((tmp_path / "texts/disk").iterdir())):
        if number >= 3:
            file.with_suffix(".conllu.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    assert (cli("run", config).exit_code, uses(tmp_path)) == (0, 40)
    assert (cli("run", config, f"corpora.0.path={tmp_path}/texts/own.conllu").exit_code, uses(tmp_path)) == (0, 5)


@pytest.mark.parametrize("named", ["texts/own.conllu", "texts/o*"])
def test_a_file_that_changed_with_the_same_size_and_time_can_be_rescanned(tmp_path, config, named):
    file = tmp_path / "texts/own.conllu"
    times = file.stat()
    file.write_text(file.read_text().replace("ran\trun", "ate\teat"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert (cli("run", config).exit_code, uses(tmp_path)) == (0, 55)
    assert "1 files scanned" in cli("run", config, "--rescan", tmp_path / named).stdout
    assert "0 files scanned" in cli("run", config).stdout
    assert uses(tmp_path) == 50
    assert "none of the corpora's files" in cli("run", config, "--rescan", tmp_path / "other").stderr
