"""Make polyspark/models/adaptive/thesauri/ from Debian's wordnet-base.

apt-get install wordnet-base
python scripts/make_thesaurus.py /usr/share/wordnet polyspark/models/adaptive/thesauri
"""

import gzip
import sys
from collections import Counter, defaultdict
from pathlib import Path

from wordnet import Synset, read_synsets

_CLOSE = ("@", "&", "$")  # more general, a similar adjective, of the same group of verbs


def table_of(synsets: dict[str, Synset], common: set[str]) -> str:
    """Return a line for each lemma: itself, its number of senses, its common synonyms, close words, and opposites."""
    senses = Counter(word for synset in synsets.values() for word in set(synset.words))
    synonyms, close, opposite = defaultdict(set), defaultdict(set), defaultdict(set)
    for synset in synsets.values():
        related = {word for each in synset.related(*_CLOSE) for word in synsets[each].words}
        for word in synset.words:
            synonyms[word] |= set(synset.words) & common - {word}
            close[word] |= related & common - {word}
        for pointer in synset.pointers:
            if pointer.symbol == "!":
                opposite[synset.words[pointer.source - 1]].add(synsets[pointer.synset].words[pointer.target - 1])
    # A phrasal verb can be a target, but no other phrase can.
    is_verbs = all(29 <= synset.field <= 43 for synset in synsets.values())
    lines = []
    for word in sorted(senses):
        if word.isalpha() or is_verbs:
            lists = synonyms[word], close[word] - synonyms[word], opposite[word]
            lines.append("\t".join([word, str(senses[word]), *(" ".join(sorted(each)) for each in lists)]) + "\n")
    return "".join(lines)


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
