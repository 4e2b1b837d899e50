"""Writes one large .gz from varied copies of a corpus, to measure a sampling worker's memory on.

python benchmarks/large_file.py FOLDER_OF_CONLLU_GZ COPIES OUT.conllu.gz
"""

import sys
from pathlib import Path

from isal import igzip


def main(folder: Path, copies: int, target: Path) -> None:
    with igzip.open(target, "wb", compresslevel=1) as out:
        for copy in range(copies):
            for file in sorted(folder.rglob("*.conllu.gz")):
                # Each copy has its own first words, so that its sentences are no duplicates.
                out.write(igzip.decompress(file.read_bytes()).replace(b"\n1\t", b"\n1\t%d" % copy))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
