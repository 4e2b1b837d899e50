import hashlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml

from polyspark.fetch import download
from polyspark.fetch.catalogue import DATA_SETS

from running import ROOT, cli

TROFI = "data/gold/nonliteral/TroFi_formatted_all3737.csv"


def text_for(path):
    return f"A stand-in for {Path(path).name}\r\n".encode()


class Mirror(BaseHTTPRequestHandler):
    """Answers with the server's `faults` first, one for each request."""

    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "hang up":
            return
        body = {"empty": b"", "other text": b"other"}.get(fault, text_for(self.path))
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Type", "text/html" if fault == "web page" else "text/plain")
        self.send_header("Content-Length", len(body) + (fault == "cut off"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "_PAUSES", (0, 0))
    for name, data in DATA_SETS.items():
        sums = {path: hashlib.sha256(text_for(path)).hexdigest() for path in data.sha256}
        monkeypatch.setitem(DATA_SETS, name, replace(data, sha256=sums))
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.faults = [], []
        server.address = f"127.0.0.1:{server.server_port}"
        server.fetch = lambda *arguments: cli("fetch", "--source", f"http://{server.address}/m/", *arguments)
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_it_brings_all_that_the_open_configs_name(mirror):
    result = mirror.fetch()
    assert result.exit_code == 0
    assert all(content == text_for(name) for name, content in files().items())
    assert "/m/om304/SpA-Verb/dfd79451b93f6e5137eb56b9161527999b332fee/17verb-classes.txt" in mirror.requests
    licences = [line.partition(": ")[2].partition(";")[0] for line in result.stdout.splitlines() if "Licence" in line]
    assert licences == ["CC BY", "none was seen", "none was seen", "CC BY-SA 4.0", "CC BY-SA 4.0"]

    configs = [yaml.safe_load(path.read_text()) for path in ROOT.glob("conf/*open*.yaml")]
    assert configs
    for config in configs:
        assert all(list(Path(corpus["path"]).rglob("*.conllu")) for corpus in config["corpora"])
        for named in filter(None, config["evaluate"].values()):
            assert set([named] if isinstance(named, str) else named) <= files().keys()


def test_only_missing_files_are_fetched(mirror):
    mirror.fetch("spa-verb", "--output", "here")
    Path("here/gold/spa-verb/17verb-classes.txt").write_text("my classes")
    Path("here/gold/spa-verb/SpA-Verb.txt").unlink()
    mirror.requests.clear()
    result = mirror.fetch("spa-verb", "--output", "here")
    assert [Path(path).name for path in mirror.requests] == ["SpA-Verb.txt"]
    assert files()["here/gold/spa-verb/17verb-classes.txt"] == b"my classes"
    assert "17verb-classes.txt: kept, though it differs" in result.stdout and "THR.txt: already there" in result.stdout


def test_a_dry_run_shows_the_licences_and_does_nothing(mirror):
    assert "CC BY-SA 4.0" in mirror.fetch("--dry-run").stdout
    assert not mirror.requests and not list(Path().iterdir())


@pytest.mark.parametrize("fault", [503, 429, "cut off", "hang up"])
def test_passing_faults_are_retried_and_then_reported(mirror, fault):
    mirror.faults = [fault] * 5
    result = mirror.fetch("trofi", "ewt")
    assert result.exit_code == 1 and "all3737.csv: 3 attempts failed" in result.stderr and not files()
    assert mirror.fetch("trofi").exit_code == 0
    assert files() == {TROFI: text_for(TROFI)}


@pytest.mark.parametrize(
    ("fault", "message"), [(404, "404"), ("web page", "a web page"), ("empty", "empty"), ("other text", "SHA-256")]
)
def test_a_wrong_answer_is_not_saved_and_the_other_files_still_come(mirror, fault, message):
    mirror.faults = [fault]
    result = mirror.fetch("spa-verb")
    assert result.exit_code == 1 and message in result.stderr.partition("17verb-classes.txt: ")[2]
    assert {Path(name).name for name in files()} == {"SpA-Verb.txt", "SpA-Verb-THR.txt"}


def test_bad_input(mirror):
    assert "did you mean 'trofi'?" in mirror.fetch("ewt", "trophy").stderr
    for source in [mirror.address, f"http://me:secret@{mirror.address}"]:
        message = cli("fetch", "--source", source).stderr
        assert "must be a plain http" in message and "secret" not in message
    assert not mirror.requests
