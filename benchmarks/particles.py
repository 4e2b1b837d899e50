"""How well the clause rule joins particles, with a treebank's dependencies hidden.

python benchmarks/particles.py TREEBANK.conllu.gz ...
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from polyspark.config.file import build_config
from polyspark.corpus.listing import list_files
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import split_files
from polyspark.corpus.streams import OpenFile
from polyspark.store.skipped import Skipped

from convert import sentences


def joins(path: Path) -> set[tuple[int, int]]:
    """(particle, verb), as positions in the file."""
    corpus = {"path": str(path), "format": "conllu"}
    config = build_config({"output": "unused", "language": "de", "corpora": corpus, "targets": {"min_count": 1}})
    found, offset = set(), 0
    with OpenFile() as open_file:
        for split in split_files(list_files(config)[0]):
            for block in SplitReader(split, open_file, Skipped()):
                found |= {(offset + p, offset + verb) for verb, p in enumerate(block.particles.tolist()) if p >= 0}
                offset += len(block.tokens)
    return found


def measure(files: list[Path]) -> Counter[str]:
    gold, tagged, lines, offset = set(), set(), [], 0
    for tokens in (sentence for file in files for sentence in sentences(file)):
        for i, token in enumerate(tokens):
            if token[7] in ("compound:prt", "svp"):
                gold.add(pair := (offset + i, offset + int(token[6]) - 1))
                tagged |= {pair} if token[4] == "PTKVZ" else set()
            lines.append("\t".join([*token[:6], "_", "_", "_", "_"]))
        lines.append("")
        offset += len(tokens)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hidden.conllu").write_text("\n".join(lines), "utf-8")
        found = joins(Path(folder))
    return Counter(
        gold=len(gold), tagged=len(tagged), found=len(found), right=len(found & gold), right_tagged=len(found & tagged)
    )


if __name__ == "__main__":
    n = measure(list(map(Path, sys.argv[1:])))
    print(f"marked both PTKVZ and as a particle: {n['right_tagged']} of {n['tagged']} join their gold head")
    print(
        f"precision {n['right'] / n['found']:.3f} of {n['found']}, recall {n['right'] / n['gold']:.3f} of {n['gold']}"
    )
