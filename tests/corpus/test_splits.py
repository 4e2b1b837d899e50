import pytest

from polyspark import PolysparkError

from corpora import conllu
from running import counts_of, sample


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "texts [2020]"
    for name in ["a.conllu", "deep/er/b.CONLLU", "deep/c.txt"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(conllu("I ran/run"))
    for name in ["README.md", "deep/00README_en.txt", ".DS_Store", "._a.conllu"]:
        (root / name).write_text("Not a corpus")
    return root


@pytest.mark.parametrize(("pattern", "files"), [("", 2), ("*", 1), ("**/*.conllu", 1), ("*/*", 1), ("**", 3)])
def test_folders_and_patterns(tmp_path, folder, pattern, files):
    assert counts_of(sample(tmp_path / "run", folder / pattern)) == {"run": files}


def test_files_passed_over_are_recorded(tmp_path, folder):
    passed_over = sample(tmp_path / "run", folder).manifest.passed_over
    assert [name.rpartition("/")[2] for name in passed_over] == ["README.md", "00README_en.txt", "c.txt"]


def test_a_file_matched_twice_is_read_once(tmp_path, folder):
    (folder / "link.conllu").symlink_to(folder / "a.conllu")
    corpora = [{"name": name, "path": str(folder / name), "format": "conllu"} for name in ["*.conllu", "a.conllu"]]
    assert counts_of(sample(tmp_path / "run", corpora=corpora)) == {"run": 1}


def test_uris(tmp_path):
    (tmp_path / "a.conllu").write_text(conllu("I ran/run"))
    assert counts_of(sample(f"file://{tmp_path}/run", f"file://{tmp_path}/*.conllu")) == {"run": 1}


@pytest.mark.parametrize(
    ("path", "format", "message"),
    [("gone", "conllu", "gone: no such file"), ("*.gz", "conllu", "no file matches"), ("", "bnc", r"ends in \.xml")],
)
def test_nothing_to_read(tmp_path, folder, path, format, message):
    with pytest.raises(PolysparkError, match=message):
        sample(tmp_path / "run", folder / path, format)
    assert not (tmp_path / "run").exists()
