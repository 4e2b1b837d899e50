"""A verb's profile: all that the page and `polyspark show` say about it. It is plain JSON."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, TypedDict

import numpy as np

from polyspark.errors import PolysparkError, did_you_mean
from polyspark.report.lines import Line
from polyspark.report.uses import Uses, read_uses
from polyspark.run import Run
from polyspark.senses.view import Facts, Members, SenseView
from polyspark.store.records import Inventory

# A sense is flagged as mostly one form if it meets all three.
_LEAST_CONTEXTS = 10
_LEAST_SHARE_IN_SENSE = 0.8  # of its commonest form
_LARGEST_SHARE_IN_VERB = 0.5  # of that form


class Sense(Facts):
    """A sense's facts, with its class, its neighbours and what its contexts are like."""

    class_id: int | None
    class_label: str | None
    forms: dict[str, int]
    corpora: dict[str, int]
    mostly_form: str | None
    nearest: dict[str, float]
    lines: list[Line]


class Profile(TypedDict):
    """One verb's senses in one model."""

    lemma: str
    model: str
    layer: int | None
    count: int  # of its uses in the corpora
    contexts: int  # of those that were sampled
    forms: dict[str, int]
    corpora: dict[str, int]
    gold_classes: dict[str, list[str]]
    senses: list[Sense]


class Detail(NamedTuple):
    """The most concordance lines and neighbours that a sense gets."""

    lines: int
    nearest: int | None = None  # None: all that are stored
    lines_per_verb: int | None = None  # its senses share these out, but each has one
    with_ids: bool = False  # whether each line has its context's id

    def lines_for(self, share: float) -> int:
        """Return the most lines for a sense that has this share of its verb's contexts."""
        if not self.lines_per_verb:
            return self.lines
        its_part = max(1, round(share * self.lines_per_verb))
        return min(self.lines, its_part)


def profile_of(run: Run, word: str, model: str | None, layer: int | None, detail: Detail) -> Profile:
    """Return the profile of the target that a user means by a word. Refuse one that has no senses."""
    inventory = run.inventory(model, layer)
    lemma = run.target(word)
    if not run.sample.counts[lemma]:
        offer = did_you_mean(lemma, run.sample.nearest.get(lemma, ()), most=3)
        raise PolysparkError(f"{lemma!r} is a target, but does not occur in the corpora{offer}")
    if lemma not in inventory.verbs:
        raise PolysparkError(f"{inventory.model} has no vector for {lemma!r}")
    [uses] = read_uses(run, [lemma])
    return Profiler(run, inventory, [lemma], detail).profile(uses)


class Profiler:
    """A maker of the profiles of `lemmas`, which must be asked for in that order: then each file is opened once."""

    def __init__(self, run: Run, inventory: Inventory, lemmas: Sequence[str], detail: Detail) -> None:
        evaluation = run.evaluation if "evaluate" in run.manifest.stages else None
        self.view = SenseView(run.folder, inventory, evaluation.classing_of(inventory) if evaluation else None)
        self._golds = evaluation.gold_classes if evaluation else {}
        self._counts = run.sample.counts
        self._detail = detail
        self._senses_of_verbs = self.view.read([lemma for lemma in lemmas if lemma in inventory.verbs])

    def profile(self, uses: Uses) -> Profile:
        """Return the profile of the next verb, given its contexts."""
        lemma = uses.lemma
        stored = next(self._senses_of_verbs)
        facts = stored.facts()
        members = stored.members(uses.ids)

        classes = self.view.classes_of(lemma)
        class_labels = self.view.classing.labels if self.view.classing else {}
        nearest = self.view.nearest(lemma, self._detail.nearest)
        forms = uses.forms.tally(members)
        forms_of_verb = _total(forms)
        corpora = uses.corpora.tally(members)
        most_lines = [self._detail.lines_for(each["share"]) for each in facts]
        lines = _first_lines(uses, members, most_lines, with_ids=self._detail.with_ids)
        senses: list[Sense] = [
            {
                **own,
                "share": round(own["share"], 4),
                "class_id": classes[sense],
                "class_label": class_labels.get(classes[sense] or 0),
                "forms": forms[sense],
                "corpora": corpora[sense],
                "mostly_form": mostly_form(forms[sense], forms_of_verb),
                "nearest": nearest[sense],
                "lines": lines[sense],
            }
            for sense, own in enumerate(facts)
        ]
        return Profile(
            lemma=lemma,
            model=self.view.inventory.model,
            layer=self.view.inventory.layer,
            count=self._counts[lemma],
            contexts=len(uses.ids),
            forms=forms_of_verb,
            corpora=_total(corpora),
            gold_classes=self._gold_classes(lemma),
            senses=senses,
        )

    def _gold_classes(self, lemma: str) -> dict[str, list[str]]:
        """Return the labels of a verb's classes in each gold set that has the verb."""
        found = {}
        for gold, classes in self._golds.items():
            labels = [label for label, verbs in classes.items() if lemma in verbs]
            if labels:
                found[gold] = labels
        return found


def mostly_form(of_sense: dict[str, int], of_verb: dict[str, int]) -> str | None:
    """Return the form that may be all that holds a sense together: encoders tell inflections apart, too."""
    contexts = sum(of_sense.values())
    if contexts < _LEAST_CONTEXTS:
        return None
    form = max(of_sense, key=of_sense.__getitem__)
    fills_the_sense = of_sense[form] >= _LEAST_SHARE_IN_SENSE * contexts
    fills_the_verb = of_verb[form] > _LARGEST_SHARE_IN_VERB * sum(of_verb.values())
    return form if fills_the_sense and not fills_the_verb else None


def _first_lines(uses: Uses, members: Members, most: list[int], *, with_ids: bool) -> list[list[Line]]:
    """Return the lines of each sense's first contexts. Ids are hashes, so those are a random draw."""
    shown = np.minimum(members.sizes, most)
    starts = np.cumsum(members.sizes) - members.sizes
    rank_in_sense = np.arange(len(members.rows)) - starts[members.senses]
    lines = iter(uses.lines(members.rows[rank_in_sense < shown[members.senses]], with_ids=with_ids))
    return [list(islice(lines, count)) for count in shown.tolist()]


def _total(tallies: list[dict[str, int]]) -> dict[str, int]:
    """Return the sum of some tallies, the commonest value first."""
    total: Counter[str] = Counter()
    for tally in tallies:
        for value, count in tally.items():
            total[value] += count
    return dict(total.most_common())
