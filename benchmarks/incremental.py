"""The cost of 1% more text beside that of the first run.

python benchmarks/incremental.py FOLDER_OF_CONLLU_GZ GOLD_CLASSES NEW_FOLDER
"""

import sys
from pathlib import Path

from isal import igzip

from polyspark import open_run

from phases import timed_run


def hold_out(corpus: Path, texts: Path) -> bytes:
    """Copies the corpus without the last 1% of each file, which is returned."""
    tails = []
    for number, file in enumerate(sorted(corpus.rglob("*.conllu.gz"))):
        content = igzip.decompress(file.read_bytes())
        cut = content.index(b"\n\n", len(content) * 99 // 100) + 2
        (texts / f"{number}-{file.name}").write_bytes(igzip.compress(content[:cut]))
        tails.append(content[cut:])
    return b"".join(tails)


def main(corpus: Path, gold: str, folder: Path) -> None:
    (texts := folder / "texts").mkdir(parents=True)
    new_text, output = hold_out(corpus, texts), str(folder / "run")
    corpora = [{"name": "texts", "path": str(texts), "format": "conllu"}]
    settings = {"output": output, "corpora": corpora, "models": ["mpro"], "evaluate": {"classes": gold}}

    first = timed_run(settings)
    before = open_run(output)
    print(f"first run, {before.sample.tokens:,} tokens: {before.manifest.counters}\n  {first}", flush=True)
    (texts / "new.conllu.gz").write_bytes(igzip.compress(new_text))
    second = timed_run(settings)
    after = open_run(output)
    print(f"{after.sample.tokens / before.sample.tokens - 1:.2%} more: {after.manifest.counters}\n  {second}")
    for phases in (["Scanning"], ["Encoding"], ["Scanning", "Encoding"], list(first.cpu)):
        share = sum(second.cpu[name] for name in phases) / sum(first.cpu[name] for name in phases)
        print(f"  {' + '.join(phases)}: {share:.1%} of the first run's")
    old, new = (set(run.senses("mpro")["sense_id"].to_pylist()) for run in (before, after))
    print(f"  {len(old & new):,} of {len(old):,} sense ids go on")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
