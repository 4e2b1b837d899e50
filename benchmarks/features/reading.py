"""The sample stage, for each format; and the readers of small files, at ten times the usual size."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from convert import write_bare_vertical, write_concordance, write_conllu_plus, write_tei
from inputs import Inputs
from measure import Row, function, short
from peers import loops

_PEERS = {
    "vertical": ("line loop", loops.vertical_loop),
    "conllu": ("line loop", loops.conllu_loop),
    "bnc": ("lxml `iterparse`", loops.lxml_loop),
    "text": ("spaCy's `pipe`", loops.spacy_loop),
}
# The layouts that Python code reads, each with its format, a file's name and the function that writes it.
_LAYOUTS = {
    "`tei`": ("tei", "words.xml", write_tei),
    "`concordance` in CSV": ("concordance", "lines.csv", write_concordance),
    "`concordance` in XLSX": ("concordance", "lines.xlsx", write_concordance),
    "`vertical` without `<s>`": ("vertical", "bare.vert", write_bare_vertical),
    "CoNLL-U Plus": ("conllu", "own.conllup", write_conllu_plus),
}
# A line of each, and how many a usual file has.
_TABLES = {
    "targets": ("verb{0}", 12_000),
    "classes": ("{1}\tverb{0}", 12_000),
    "pairs": ("verb{0},word{0},{1}.5", 30_000),
    "labelled sentences": ("verb{1},They read sentence {0} and liked it,1,{2}", 7000),
    "word2vec": ("verb{0}" + " 0.{1}" * 300, 50_000),
}


def rows(inputs: Inputs) -> Iterator[Row]:
    def beside(peer: str, loop: Callable[..., None], format: str, path: Path) -> Row:
        ours = function(sampling, inputs.settings("sampled", format, path), warm_up(inputs, format))
        theirs, clock = function(looping, loop, path, inputs.verbs), "wall" if format == "text" else "cpu"
        return Row(f"Sampling `{format}`, API", ours, peer, theirs, f"{short(ours.result / 1e6)}M tokens", clock)

    for format, peer in _PEERS.items():
        yield beside(*peer, format, path := inputs.corpus(format))
        if format == "bnc":  # NLTK would take half an hour over the copies
            yield beside("NLTK", loops.nltk_loop, format, inputs.corpus(format, once=True))
        yield Row(f"Sampling `{format}`, CLI", inputs.stage("sample", inputs.settings("sampled", format, path)))
    yield from layout_rows(inputs)
    german = inputs.data / ("de" if inputs.large else "de/ud")
    settings = inputs.settings("sampled", path=german, language="de", targets={"min_count": 100}, evaluate={})
    yield Row("Sampling German `conllu`, joining particles, CLI", inputs.stage("sample", settings))
    for kind in _TABLES:
        yield Row(f"Reading {kind}", function(_reading, kind, inputs.scratch / "table", 10 if inputs.large else 1))


def layout_rows(inputs: Inputs) -> Iterator[Row]:
    for layout, (format, name, write) in _LAYOUTS.items():
        settings = inputs.settings("sampled", format, inputs.converted(name, write))
        cost = function(sampling, settings, warm_up(inputs, "conllu"))
        yield Row(f"Sampling {layout}, API", cost, note=f"{short(cost.result / 1e6)}M tokens", clock="cpu")


def warm_up(inputs: Inputs, format: str) -> dict[str, Any]:
    small = Inputs(inputs.data, inputs.scratch.with_name("small"), large=False)
    return small.settings("warm", format, small.corpus(format))


def sampling(settings: dict[str, Any], first: dict[str, Any]) -> Callable[[], int]:
    from polyspark.config.file import build_config
    from polyspark.pipeline.stages import run_pipeline

    def sample(settings: dict[str, Any] = settings) -> int:
        shutil.rmtree(settings["output"], ignore_errors=True)
        return run_pipeline(build_config(settings), "sample").sample.tokens

    sample(first)
    shutil.rmtree(settings["output"], ignore_errors=True)
    return sample


def looping(loop: Callable[[Path, loops.Reservoirs], None], path: Path, verbs: list[str]) -> Callable[[], None]:
    return lambda: loop(path, loops.Reservoirs(verbs))


def _reading(kind: str, path: Path, times: int) -> Callable[[], bool]:
    from polyspark.config.settings import GoldTable, PairTable, Targets
    from polyspark.evaluation.gold.classes import read_classes
    from polyspark.evaluation.gold.labelled import read_labelled
    from polyspark.evaluation.gold.pairs import read_pairs
    from polyspark.models.paper1.word2vec import read_vectors
    from polyspark.sampling.targets import choose_targets

    (line, count), location = _TABLES[kind], str(path)
    with path.open("w") as out:
        out.writelines(line.format(n, n % 97, n % 2) + "\n" for n in range(count * times))
    read = {
        "targets": lambda: choose_targets(Targets(file=location), list),
        "classes": lambda: read_classes(location),
        "pairs": lambda: read_pairs(PairTable(path=location), ""),
        "labelled sentences": lambda: read_labelled(
            GoldTable(path=location, columns=["verb", "sentence", "index", "label"]), ""
        ),
        "word2vec": lambda: read_vectors(location, [f"verb{n}" for n in range(1000)]),
    }[kind]
    return lambda: bool(read())
