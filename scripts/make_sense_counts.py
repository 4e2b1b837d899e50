"""Make polyspark/senses/wordnet_verbs.tsv from Debian's wordnet-base.

apt-get install wordnet-base
python scripts/make_sense_counts.py /usr/share/wordnet/index.verb > polyspark/senses/wordnet_verbs.tsv
"""

import sys
from pathlib import Path


def main(index: Path) -> None:
    print("# The number of senses of each verb in WordNet 3.0, under WordNet's licence:\n#")
    for line in index.read_text("utf-8").splitlines():
        if line.startswith(" "):  # the licence, with numbered lines
            print("#", *line.split()[1:])
        else:
            lemma, _, senses, *_ = line.split()
            print(lemma, senses, sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
