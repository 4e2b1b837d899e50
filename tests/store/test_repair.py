"""Lost and damaged files: `status --verify` finds them, `gc` stops at them, and a rerun makes them again."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from polyspark import PolysparkError, open_run
from polyspark.config.file import build_config
from polyspark.pipeline.stages import run_pipeline
from polyspark.store.contents import Contents, file_of
from polyspark.store.folder import RunFolder
from polyspark.store.garbage import collect_garbage
from polyspark.store.repair import verify

from corpora import conllu
from running import DEMO, agreement, cli, settings_for, write_config

MODELS = ["mpro", "whispers", "birch-nn"]


def lose(file):
    file.unlink()


def cut(file):
    file.write_bytes(file.read_bytes()[:-9])


def flip(file):
    """A few bits in the first page of a table, whose footer stays sound."""
    content = bytearray(file.read_bytes())
    content[32:35] = [byte ^ 0xFF for byte in content[32:35]]
    file.write_bytes(content)


def rot(file):
    """The same, as a disk does it: the time stays."""
    times = file.stat()
    flip(file)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


class Example:
    """A run that has had an update, in which the ids ceased to be those of a run from scratch."""

    def __init__(self, folder):
        self.texts, self.output = folder / "texts", folder / "run"
        self.texts.mkdir()
        shutil.copy(DEMO / "corpus.conllu", self.texts)
        self.run(self.output, mpro={"k": 5})
        (self.texts / "more.conllu").write_text(conllu("Prices jumped/jump ."))
        collect_garbage(self.run(self.output).folder)
        self.later = shutil.copytree(self.texts, folder / "later")
        (self.later / "new.conllu").write_text(conllu("The lake froze/freeze over ."))

    def settings(self, output, texts=None, **changes):
        own = {"targets": {"words": ["freeze", "jump"]}, "models": MODELS, "mpro": {"k": 2}}
        own["skipgram"] = {"dimensions": 8, "negatives": 2, "threads": 1}
        return settings_for(output, texts or self.texts, **own | changes)

    def run(self, output, texts=None, **changes):
        return run_pipeline(build_config(self.settings(output, texts, **changes)))

    def one_file_of_each_kind(self):
        names = sorted(str(path.relative_to(self.output)) for path in self.output.rglob("[!.]*") if path.is_file())
        return list({re.sub("[0-9a-f]{24,}", "", name): name for name in names}.values())


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return Example(tmp_path_factory.mktemp("example"))


@pytest.fixture
def copy(tmp_path, example):
    return shutil.copytree(example.output, tmp_path / "run")


def results(stored):
    tables = [stored.counts(), stored.contexts(), stored.vectors().select(["context_id"]), stored.sweep()]
    for model in MODELS:
        tables += [stored.assignments(model), stored.classes(model).select(["sense_id"])]
    return [table.to_pylist() for table in tables]


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("harm", "with_new_text"), [(lose, False), (lose, True), (cut, True), (flip, False)])
def test_a_rerun_repairs_any_one_file_and_keeps_the_ids(tmp_path, example, copy, harm, with_new_text):
    texts, names = example.later if with_new_text else None, example.one_file_of_each_kind()
    expected = results(example.run(copy, texts))
    assert len(names) > 30
    assert set(open_run(copy).senses("mpro")["sense_id"].to_pylist()) != {"freeze#1", "freeze#2", "jump#1", "jump#2"}
    for number, name in enumerate(names):
        output = shutil.copytree(example.output, tmp_path / str(number))
        if harm is flip and name == "polyspark.json":  # too short to have such bytes
            continue
        harm(output / name)
        repaired = example.run(output, texts)
        assert results(repaired) == expected, name
        assert verify(repaired.folder) == {}, name
        assert agreement(repaired, "birch-nn") == 1, name
        assert not any(dict(example.run(output, texts).manifest.counters).values()), name


def test_a_repair_redoes_no_more_than_was_lost(example, copy):
    lose(min(copy.glob("senses/mpro-*/*.parquet")))
    done = example.run(copy).manifest.counters
    assert (done.files_scanned, done.contexts_encoded, done.models_trained) == (0, 0, 0)
    assert 0 < done.verbs_clustered <= 2
    assert len(open_run(copy).induction.updates) == 1


def test_verify_names_every_damaged_file(example, copy):
    assert "Verified" in cli("status", copy, "--verify").stdout
    for name in example.one_file_of_each_kind():
        if name != "polyspark.json":
            rot(copy / name)
            assert list(verify(RunFolder(str(copy)))) == [name]
            rot(copy / name)
    lost = next(copy.glob("contexts/*"))
    lose(lost)
    result = cli("status", copy, "--verify", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (1, {"faults": {f"contexts/{lost.name}": "missing"}})


def test_damage_that_leaves_no_trace_is_repaired_on_request_or_when_it_is_met(tmp_path, example, copy):
    config = write_config(tmp_path / "c.yaml", example.settings(copy))
    for arguments in (["--verify"], [f"corpora.0.path={example.later}"]):
        rot(copy / open_run(copy).induction.vectors[2]["freeze"].file)
        with pytest.raises(PolysparkError, match="--verify` repairs the run"):
            open_run(copy).vectors()
        assert cli("run", config, *arguments).exit_code == 0
        assert len(open_run(copy).vectors()) == len(open_run(copy).contexts())


@pytest.mark.parametrize("harm", [lose, cut, lambda file: file.write_text("{}")], ids=["lost", "cut", "emptied"])
@pytest.mark.parametrize("pattern", ["manifest.json", "stages/sample-*", "stages/induce-*", "stages/evaluate-*"])
def test_gc_removes_nothing_if_it_cannot_read_what_is_needed(copy, pattern, harm):
    [file] = copy.glob(pattern)
    harm(file)
    (copy / "classes" / f"{'0' * 32}.parquet").touch()
    before = files_of(copy).keys()
    result = cli("gc", copy)
    assert result.exit_code == 1 and f"{file.name}: the file is" in result.stderr
    assert files_of(copy).keys() == before


def test_a_dry_run_of_gc_writes_nothing(copy):
    (copy / ".lock").unlink(missing_ok=True)
    (copy / ".lock").mkdir()  # so that not even root could take it
    before = files_of(copy)
    assert "Would remove 0 file(s)" in cli("gc", copy, "--dry-run").stdout
    assert files_of(copy) == before


def test_every_record_needs_each_file_that_it_names(example):
    """Against the text of the records: a file that `needs` forgets would be deleted."""
    contents = Contents(RunFolder(str(example.output)))
    assert len(contents.records) == len(list(example.output.rglob("*.json"))) - 1
    for name in (name for name in contents.records if not name.startswith("lineages/")):  # they need only the copies
        named = set(re.findall(r'"([\w/-]+\.(?:json|parquet))"', Path(example.output, name).read_text()))
        assert named & contents.files.keys() <= set(map(file_of, contents.needed_by([name])))
