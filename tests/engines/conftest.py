import shutil
from contextlib import closing

import pytest
from engines.faults import ENCODER, Trial

from corpora import WRITERS, conllu, generate
from running import DEMO, run


@pytest.fixture(scope="package")
def corpora(tmp_path_factory):
    """Three files in each format, and the demo's."""
    folder = tmp_path_factory.mktemp("corpora")
    for format, write in WRITERS.items():
        (folder / format).mkdir()
        for number in range(3):
            name = f"{number}.{'conllu' if format == 'conllu' else 'xml'}"
            (folder / format / name).write_text(write(generate(f"{format}{number}", documents=4)))
    generated = [{"name": format, "path": str(folder / format), "format": format} for format in WRITERS]
    return [*generated, {"name": "demo", "path": str(DEMO / "corpus.conllu"), "format": "conllu"}]


@pytest.fixture(scope="package")
def earlier(tmp_path_factory):
    """A published result that shares no work with the later one."""
    folder = tmp_path_factory.mktemp("earlier")
    (folder / "a.conllu").write_text(conllu("She knits/knit socks", "He darns/darn them", "We weave/weave cloth"))
    return run(folder / "run", folder / "a.conllu", encoder=ENCODER)


@pytest.fixture(scope="package")
def clean(tmp_path_factory, corpora, earlier):
    """The later result, made in this process with no fault."""
    output = shutil.copytree(earlier.folder.location, tmp_path_factory.mktemp("clean") / "run")
    return run(output, corpora=corpora, encoder=ENCODER)


@pytest.fixture
def trial(tmp_path, corpora, earlier, clean):
    with closing(Trial(tmp_path, corpora, earlier, clean)) as trial:
        yield trial
