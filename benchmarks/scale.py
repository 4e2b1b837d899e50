"""Time and memory at size, on one .gz of varied copies of a corpus in DECOW's layout.

python benchmarks/scale.py sampling FOLDER_OF_CONLLU_GZ SCRATCH GOLD_CLASSES [TOKENS ...]  # 100M and 1B: 10 GB
python benchmarks/scale.py targets FOLDER_OF_CONLLU_GZ SCRATCH                 # 12,000 targets, up to 5,000 contexts
python benchmarks/scale.py reduce SCRATCH                                      # 240,000 senses of 768 dimensions
"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from isal import igzip

from polyspark import open_run

from convert import write_copies, write_vertical
from phases import timed_run

TARGETS, SENSES, WIDTH, CLASSES = 12_000, 20, 768, 200


def giant_file(corpus: Path, scratch: Path, tokens: int) -> dict[str, Any]:
    """Settings that read it, into a new output."""
    once, giant = scratch / "once.xml.gz", scratch / f"{tokens}.xml.gz"
    if not once.exists():
        write_vertical(sorted(corpus.rglob("*.conllu.gz")), once)
    if not giant.exists():
        write_copies([once], giant, round(tokens / (igzip.decompress(once.read_bytes()).count(b"\t") / 4)))
    return {"output": tempfile.mkdtemp(dir=scratch), "corpora": {"path": str(giant), "format": "vertical"}}


def sampling(corpus: str, scratch: str, gold: str, *sizes: str) -> None:
    for tokens in map(int, sizes or (10**8, 10**9)):
        settings = giant_file(Path(corpus), Path(scratch), tokens) | {"evaluate": {"classes": gold}}
        timing, started = timed_run(settings, "sample"), time.process_time()
        with igzip.open(settings["corpora"]["path"]) as text:
            while text.read(1 << 20):
                pass
        print(f"{open_run(settings['output']).sample.tokens:,} tokens\n  {timing}")
        print(f"  inflating alone: {time.process_time() - started:.1f} CPU seconds", flush=True)


def targets(corpus: str, scratch: str) -> None:
    import transformers

    settings, encoder = giant_file(Path(corpus), Path(scratch), 10**8), f"{scratch}/encoder"
    transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased").save_pretrained(encoder)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.BertModel(transformers.BertConfig(**shape)).save_pretrained(encoder)
    small = {"output": tempfile.mkdtemp(dir=scratch), "targets": {"min_count": 1}, "sample": {"per_target": 1}}
    timed_run(small | {"corpora": {"path": f"{scratch}/once.xml.gz", "format": "vertical"}}, "sample")
    commonest = open_run(small["output"]).counts().sort_by([("count", "descending")])["lemma"][:TARGETS].to_pylist()

    settings |= {"targets": {"words": commonest}, "sample": {"per_target": 5000}}
    timing = timed_run(settings | {"models": ["mpro"], "encoder": {"model": encoder, "layers": [1]}})
    run = open_run(settings["output"])
    sampled = run.counts()["sampled"].to_numpy()
    size = sum(path.stat().st_size for path in Path(settings["output"], "contexts").iterdir())
    print(f"{len(sampled):,} targets, {np.sum(sampled == 5000):,} at the cap")
    print(f"  {sampled.sum():,} contexts in {size:,} bytes\n  {timing}")


def reduce(scratch: str) -> None:
    """Reading the senses and forming classes, as the evaluate stage does, on planted classes."""
    from sklearn.metrics import adjusted_rand_score

    from polyspark.classes.space import SenseSpace
    from polyspark.senses.lexicon import Lexicon
    from polyspark.store.folder import RunFolder
    from polyspark.store.records import Inventory
    from polyspark.store.shards import Shelf, to_column

    random, shelf = np.random.default_rng(0), Shelf(RunFolder(tempfile.mkdtemp(dir=scratch)), "senses")
    centres = 0.5 * random.standard_normal((CLASSES, WIDTH), np.float32)
    planted = random.integers(CLASSES, size=(TARGETS, SENSES))

    def senses(verb: int) -> pa.Table:
        vectors = centres[planted[verb]] + random.standard_normal((SENSES, WIDTH), np.float32)
        return pa.table({"lemma": [str(verb)] * SENSES, "share": [1 / SENSES] * SENSES, "vector": to_column(vectors)})

    for start in range(0, TARGETS, 100):
        shelf.put({str(verb): senses(verb) for verb in range(start, start + 100)})
    verbs = shelf.stock()
    inventory = Inventory(model="mpro", layer=8, verbs=verbs, numbers={verb: list(range(SENSES)) for verb in verbs})

    wall, cpu = time.perf_counter(), time.process_time()
    labels = SenseSpace(Lexicon(shelf.folder, inventory), list(verbs), seed=0).degrees(CLASSES, 0).argmax(axis=1)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"{len(labels):,} senses into {CLASSES} classes: {cpu:.1f} ({wall:.1f}) CPU (wall) seconds; peak {peak:.2f} GB"
    )
    print(f"  adjusted Rand index with the planted classes: {adjusted_rand_score(planted.ravel(), labels):.3f}")


if __name__ == "__main__":
    {"sampling": sampling, "targets": targets, "reduce": reduce}[sys.argv[1]](*sys.argv[2:])
