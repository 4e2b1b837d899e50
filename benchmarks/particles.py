"""How well a language's rule for tags joins particles, with a treebank's dependencies hidden.

python benchmarks/particles.py de|en TREEBANK.conllu.gz ...
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from polyspark.config.file import build_config
from polyspark.corpus.listing import list_files, with_phrasal_verbs
from polyspark.corpus.reader import SplitReader
from polyspark.corpus.splits import split_files
from polyspark.corpus.streams import OpenFile
from polyspark.store.skipped import Skipped

from convert import sentences

PARTICLE_TAGS = {"de": "PTKVZ", "en": "RP"}


def joins(path: Path, language: str, phrasal_verbs: list[str]) -> set[tuple[int, int]]:
    """(particle, verb), as positions in the file."""
    corpus = {"path": str(path), "format": "conllu"}
    config = build_config({"output": "unused", "language": language, "corpora": corpus, "targets": {"min_count": 1}})
    found, offset = set(), 0
    with OpenFile() as open_file:
        for split in split_files(with_phrasal_verbs(list_files(config)[0], phrasal_verbs)):
            for block in SplitReader(split, open_file, Skipped()):
                found |= {(offset + p, offset + verb) for verb, p in enumerate(block.particles.tolist()) if p >= 0}
                offset += len(block.tokens)
    return found


def measure(language: str, files: list[Path]) -> Counter[str]:
    gold, tagged, lines, offset = set(), set(), [], 0
    phrasal_verbs = set()  # every pair that the rule could join, so that each of its errors shows
    for tokens in (sentence for file in files for sentence in sentences(file)):
        verbs = [token[2] for token in tokens if token[3] in ("VERB", "AUX")]
        phrasal_verbs |= {f"{verb} {token[1]}".lower() for token in tokens if token[4] == "RP" for verb in verbs}
        for i, token in enumerate(tokens):
            if token[7] in ("compound:prt", "svp"):
                gold.add(pair := (offset + i, offset + int(token[6]) - 1))
                tagged |= {pair} if token[4] == PARTICLE_TAGS[language] else set()
            lines.append("\t".join([*token[:6], "_", "_", "_", "_"]))
        lines.append("")
        offset += len(tokens)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hidden.conllu").write_text("\n".join(lines), "utf-8")
        found = joins(Path(folder), language, sorted(phrasal_verbs))
    return Counter(
        gold=len(gold), tagged=len(tagged), found=len(found), right=len(found & gold), right_tagged=len(found & tagged)
    )


if __name__ == "__main__":
    n = measure(sys.argv[1], list(map(Path, sys.argv[2:])))
    print(f"a particle by both tag and relation: {n['right_tagged']} of {n['tagged']} join their gold head")
    print(
        f"precision {n['right'] / n['found']:.3f} of {n['found']}, recall {n['right'] / n['gold']:.3f} of {n['gold']}"
    )
