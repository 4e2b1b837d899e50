"""Make polyspark/models/paper1/wordnet_counts/ from Debian's wordnet-base.

apt-get install wordnet-base
python scripts/make_sense_counts.py /usr/share/wordnet polyspark/models/paper1/wordnet_counts
"""

import gzip
import sys
from pathlib import Path


def main(wordnet: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for pos in ("verb", "noun", "adj", "adv"):
        lines = (wordnet / f"index.{pos}").read_text("utf-8").splitlines()
        entries = [line.split() for line in lines if not line.startswith(" ")]
        table = "".join(f"{lemma}\t{senses}\n" for lemma, _, senses, *_ in entries)
        (folder / f"{pos}.tsv.gz").write_bytes(gzip.compress(table.encode(), mtime=0))
    licence = [" ".join(line.split()[1:]) for line in lines if line.startswith(" ")]  # its lines are numbered
    (folder / "LICENSE").write_text("\n".join(licence) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
