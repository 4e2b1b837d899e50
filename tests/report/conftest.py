from contextlib import closing

import pytest
from browser import CHROMIUM, Browser

from corpora import conllu_line
from planted import SKIPGRAM, TOPICS, planted_corpus
from running import run


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("the page is tested in Chromium, which is not on the PATH")
    with closing(Browser(tmp_path_factory.mktemp("chromium"))) as started:
        yield started


@pytest.fixture
def browser(chromium):
    chromium.resize(1280, 800)
    chromium.requests.clear()
    return chromium


@pytest.fixture(scope="session")
def german(tmp_path_factory):
    """Two of paper 2's models, and not their baseline, on two corpora. One has `anfangen` in two parts."""
    folder = tmp_path_factory.mktemp("german")
    (folder / "planted").write_text(planted_corpus(600))
    lines = []
    for sentence in ["🙂 Öl fängt später an .", "An fängt es .", "Er fängt " + "sehr " * 60 + "spät an ."]:
        words = sentence.split()
        for number, word in enumerate(words, 1):
            line = conllu_line(number, word, *(("fangen", "VERB") if word == "fängt" else (word.lower(), "X")))
            relation = f"{words.index('fängt') + 1}\tcompound:prt" if word.lower() == "an" else "0\troot"
            lines.append(line.replace("\t_\t_\t_\t_\n", f"\t{relation}\t_\t_\n"))
        lines.append("\n")
    (folder / "apart").write_text("# newdoc id = brief\n" + "".join(lines) * 2)
    (folder / "simlex.txt").write_text("".join(f"verb0a\tverb{n}b\t{n}\n" for n in range(TOPICS)))
    return run(
        folder / "run",
        language="de",
        corpora=[{"name": name, "path": str(folder / name), "format": "conllu"} for name in ("planted", "apart")],
        models=["xmeans-nn", "hdp"],
        skipgram=SKIPGRAM | {"epochs": 1},
        evaluate={"similarity": str(folder / "simlex.txt")},
    )
