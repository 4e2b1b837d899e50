"""Input past a limit is refused under a cap on memory and time, and no input is ever run."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import snapshot_download
from isal import igzip

from polyspark import PolysparkError, open_run

from corpora import conllu, conllu_line
from running import DEMO, TINY, counts_of, run, sample, settings_for, uses_of

# The caps are on what the refusals add, as loading the libraries takes more on some machines than on others.
CAPPED = """
import json, resource, sys
import psutil
from polyspark import PolysparkError
from polyspark.config.file import build_config, load_config
from polyspark.pipeline.stages import run_pipeline

def refusal(case):
    try:
        run_pipeline(load_config(case) if isinstance(case, str) else build_config(case), "induce")
    except PolysparkError as error:
        return str(error)

harmless, cases = json.load(sys.stdin)
assert not any(map(refusal, harmless))
used = psutil.Process()
resource.setrlimit(resource.RLIMIT_DATA, (used.memory_info().data + (1536 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(used.cpu_times()[:2])) + 60,) * 2)
print(json.dumps(list(map(refusal, cases))))
"""
STARTS = {
    "conllu": conllu("I ran/run"),
    "vertical": "<s>\nran\tVBD\trun\n</s>\n",
    "bnc": '<bncDoc><s><w hw="run" pos="VERB">ran</w></s>',
}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap on memory")
def test_four_gigabytes_past_a_limit_are_refused_quickly(tmp_path):
    def file(start, repeated=""):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.txt.gz"
        member = igzip.compress((repeated * ((16 << 20) // len(repeated or " "))).encode())
        path.write_bytes(igzip.compress(start.encode()) + member * 256)
        return str(path)

    def case(path=DEMO / "corpus.conllu", format="conllu", **changes):
        return settings_for(f"{tmp_path}/runs/{hash(repr((path, changes)))}", path, format, models=["random"]) | changes

    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
    cases = [
        *((case(file(start, "x"), format), "a line is longer than the limit") for format, start in STARTS.items()),
        (case(file(STARTS["conllu"], conllu_line(1, "a", "a", "X"))), "no sentence ends within the limit"),
        (case(file(STARTS["vertical"] + "<s>\n", "a\tNN\ta\n"), "vertical"), "no sentence ends within the limit"),
        (case(file(STARTS["bnc"] + "<s>", "<w>a</w>"), "bnc"), "no sentence ends within the limit"),
        (case(file(STARTS["bnc"], "<div>"), "bnc"), "nested deeper than the limit of 1,000"),
        (case(targets={"file": file("", "run\n")}), "larger than the limit of 64 MB"),
        (case(evaluate={"similarity": file("", "a,b,1\n")}), "larger than the limit of 64 MB"),
        (case(models=["static"], static={"vectors": file("run ", "1 ")}), "line 1 is longer than the limit of 1 MB"),
        (file("", "# more\n"), "larger than the limit of 1 MB"),
        (file("output: " + "[" * 5000), "nested deeper than the limit of 20"),
        (file("output: &itself [*itself]"), "nested deeper than the limit of 20"),
        (file(f"a0: &a0 x\n{aliases}"), "more values than the limit"),
    ]
    harmless = [case(file(start + "</bncDoc>" * (format == "bnc")), format) for format, start in STARTS.items()]
    given = json.dumps([harmless, [settings for settings, _ in cases]])
    done = subprocess.run([sys.executable, "-c", CAPPED], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for refusal, (_, cause) in zip(json.loads(done.stdout), cases, strict=True):
        assert ".txt.gz: " in refusal and cause in refusal


def test_entities_of_a_dtd_stay_as_they_are_written(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    (tmp_path / "c").write_text(
        f'<!DOCTYPE bncDoc [<!ENTITY e0 "ha">{laughs}<!ENTITY file SYSTEM "file://{tmp_path}/secret">]>\n'
        '<bncDoc><s><w hw="run" pos="VERB">ran </w><w>&e12; &file; &amp;</w></s></bncDoc>'
    )
    assert uses_of(sample(tmp_path / "run", tmp_path / "c", "bnc")) == [("run", "ran &e12; &file; &", 0, 3)]


def test_a_link_back_to_the_corpuss_folder_does_no_harm(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.conllu").write_text(conllu("I ran/run"))
    (tmp_path / "texts/again").symlink_to(tmp_path / "texts")
    assert counts_of(sample(tmp_path / "run", tmp_path / "texts")) == {"run": 1}


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_a_run_is_unpickled(tmp_path):
    settings = {"models": ["sgns"], "skipgram": {"dimensions": 8, "min_count": 1}, "classes": {"k": 3}}
    run(tmp_path / "whole", **settings)
    files = [path.relative_to(tmp_path / "whole") for path in (tmp_path / "whole").rglob("*.*") if path.is_file()]
    refused = 0
    for name in {(file.parts[0], file.suffix): file for file in files}.values():
        shutil.copytree(tmp_path / "whole", tmp_path / "run", dirs_exist_ok=True)
        (tmp_path / "run" / name).write_bytes(pickle.dumps(Touch(tmp_path / "touched")))
        try:
            stored = open_run(str(tmp_path / "run"))
            stored.contexts(), stored.senses("sgns"), stored.disambiguate("The river froze.", 10, 15)
            run(tmp_path / "run", **settings | {"classes": {"k": 4}})
        except PolysparkError as error:
            refused += name.name in str(error)
    assert refused >= 4
    assert not (tmp_path / "touched").exists()


def test_a_models_own_code_is_not_run(tmp_path):
    model = shutil.copytree(snapshot_download(TINY, allow_patterns=["config.json", "vocab.txt"]), tmp_path / "model")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_text()) | own))
    (model / "own.py").write_text(f"open({str(tmp_path / 'touched')!r}, 'w')")
    with pytest.raises(PolysparkError, match="cannot load the encoder"):
        run(tmp_path / "run", encoder={"model": str(model), "layers": [2]})
    assert not (tmp_path / "touched").exists()
