"""A verb's profile: all that the page and `polyspark show` say about it. It is plain JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa

from polyspark.errors import PolysparkError
from polyspark.report.uses import Line, Uses, read_uses
from polyspark.run import Run
from polyspark.store.layouts import Layout
from polyspark.store.records import Inventory
from polyspark.store.senses import sense_id
from polyspark.store.shards import read_shards

# A sense is flagged if it has this many contexts, one form has this share of them, and no more than this of the verb's.
_LEAST_CONTEXTS, _OF_SENSE, _OF_VERB = 10, 0.8, 0.5


class Sense(TypedDict):
    sense_id: str
    share: float
    contexts: int
    substitutes: list[str]
    class_id: int | None
    forms: dict[str, int]
    corpora: dict[str, int]
    mostly_form: str | None
    nearest: dict[str, float]
    lines: list[Line]


class Profile(TypedDict):
    lemma: str
    model: str
    layer: int | None
    count: int
    contexts: int
    forms: dict[str, int]
    corpora: dict[str, int]
    gold_classes: dict[str, list[str]]
    senses: list[Sense]


class Detail(NamedTuple):
    """The most that a sense gets. With `lines_per_verb`, senses share those out, but each has one."""

    lines: int
    nearest: int | None = None  # None: all that are stored
    lines_per_verb: int | None = None

    def lines_for(self, share: float) -> int:
        return min(self.lines, max(1, round(share * self.lines_per_verb))) if self.lines_per_verb else self.lines


def profile_of(run: Run, word: str, model: str | None, layer: int | None, detail: Detail) -> Profile:
    inventory, lemma = run.inventory(model, layer), run.target(word)
    if not run.sample.counts[lemma]:
        raise PolysparkError(f"{lemma!r} is a target, but does not occur in the corpora")
    if lemma not in inventory.verbs:
        raise PolysparkError(f"{inventory.model} has no vector for {lemma!r}")
    [uses] = read_uses(run, [lemma])
    return Profiler(run, inventory, [lemma], detail).profile(uses)


class Profiler:
    """Gives the profiles of `lemmas`, which must be asked for in that order: then each file is opened once."""

    def __init__(self, run: Run, inventory: Inventory, lemmas: Sequence[str], detail: Detail) -> None:
        self.inventory, self._counts, self._detail = inventory, run.sample.counts, detail
        shards = (inventory.verbs[lemma] for lemma in lemmas if lemma in inventory.verbs)
        self._senses: Iterator[pa.Table] = read_shards(run.folder, shards, ["share", "context_ids", "substitutes"])
        # A run may stop before its evaluation, and a baseline that `models` does not list has no classes.
        evaluation = run.evaluation if "evaluate" in run.manifest.stages else None
        self._golds = evaluation.gold_classes if evaluation else {}
        classing = evaluation and evaluation.classing_of(inventory)
        self.layout = Layout(run.folder, inventory, classing) if classing else None

    def profile(self, uses: Uses) -> Profile:
        lemma, stored = uses.lemma, next(self._senses)
        shares, members = stored["share"].to_pylist(), stored["context_ids"].combine_chunks()
        size, sizes = len(shares), np.diff(members.offsets.to_numpy())
        rows, groups = np.searchsorted(uses.ids, members.flatten().to_numpy()), np.repeat(np.arange(size), sizes)
        forms, corpora = uses.forms.tally(rows, groups, size), uses.corpora.tally(rows, groups, size)
        # Ids are hashes, so a sense's first contexts are a random draw.
        shown = np.minimum(sizes, [self._detail.lines_for(share) for share in shares])
        ranks = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[groups]
        lines = iter(uses.lines(rows[ranks < shown[groups]]))
        classes = self.layout.classes_of(lemma) if self.layout else None
        nearest = self.layout.nearest(lemma, self._detail.nearest) if self.layout else None
        all_forms = _total(forms)
        substitutes = stored["substitutes"].to_pylist() if "substitutes" in stored.column_names else [[]] * size
        senses = [
            Sense(
                sense_id=sense_id(lemma, number),
                share=round(shares[n], 4),
                contexts=int(sizes[n]),
                substitutes=substitutes[n],
                class_id=classes[n] if classes else None,
                forms=forms[n],
                corpora=corpora[n],
                mostly_form=mostly_form(forms[n], all_forms),
                nearest=nearest[n] if nearest else {},
                lines=list(islice(lines, shown[n])),
            )
            for n, number in enumerate(self.inventory.numbers[lemma])
        ]
        return Profile(
            lemma=lemma,
            model=self.inventory.model,
            layer=self.inventory.layer,
            count=self._counts[lemma],
            contexts=len(uses.ids),
            forms=all_forms,
            corpora=_total(corpora),
            gold_classes=self._gold_classes(lemma),
            senses=senses,
        )

    def _gold_classes(self, lemma: str) -> dict[str, list[str]]:
        return {
            gold: labels
            for gold, classes in self._golds.items()
            if (labels := [label for label, verbs in classes.items() if lemma in verbs])
        }


def mostly_form(of_sense: dict[str, int], of_verb: dict[str, int]) -> str | None:
    """The form that may be all that holds a sense together: encoders tell inflections apart as well as meanings."""
    contexts = sum(of_sense.values())
    if contexts < _LEAST_CONTEXTS:
        return None
    form = max(of_sense, key=of_sense.__getitem__)
    stands_out = of_sense[form] >= _OF_SENSE * contexts and of_verb[form] <= _OF_VERB * sum(of_verb.values())
    return form if stands_out else None


def _total(tallies: list[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for tally in tallies:
        for value, count in tally.items():
            total[value] += count
    return dict(total.most_common())
