"""Make polyspark/models/adaptive/thesauri/ from Debian's wordnet-base.

apt-get install wordnet-base
python scripts/make_thesaurus.py /usr/share/wordnet polyspark/models/adaptive/thesauri
"""

import gzip
import sys
from collections import defaultdict
from pathlib import Path

from wordnet import Synset, read_synsets

_CLOSE = ("@", "&", "$")  # more general, a similar adjective, of the same group of verbs


def table_of(synsets: dict[str, Synset], common: set[str]) -> str:
    """Return a line for each lemma: itself, the common words that are alike, and its opposites."""
    alike, opposite = defaultdict(set), defaultdict(set)
    for synset in synsets.values():
        close = {word for each in synset.related(*_CLOSE) for word in synsets[each].words}
        for word in synset.words:
            alike[word] |= (close | set(synset.words)) & common - {word}
        for pointer in synset.pointers:
            if pointer.symbol == "!":
                opposite[synset.words[pointer.source - 1]].add(synsets[pointer.synset].words[pointer.target - 1])
    # A phrasal verb can be a target, but no other phrase can.
    is_verbs = all(29 <= synset.field <= 43 for synset in synsets.values())
    lemmas = [word for word in sorted(alike) if word.isalpha() or is_verbs]
    return "".join(f"{word}\t{' '.join(sorted(alike[word]))}\t{' '.join(sorted(opposite[word]))}\n" for word in lemmas)


def main(wordnet: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for pos in ("verb", "noun", "adj", "adv"):
        entries = [
            line.split() for line in (wordnet / f"index.{pos}").read_text("utf-8").splitlines() if line[0] != " "
        ]
        # An entry gives its number of pointers, then those, its number of senses, and how many were met in SemCor.
        common = {entry[0] for entry in entries if entry[0].isalpha() and int(entry[int(entry[3]) + 5])}
        table = table_of(read_synsets(wordnet, pos), common)
        (folder / f"en-{pos}.tsv.gz").write_bytes(gzip.compress(table.encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
