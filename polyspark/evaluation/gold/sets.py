"""All of a run's gold sets, read and checked before any long work."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from polyspark.config.settings import Config
from polyspark.errors import PolysparkError, without_credentials
from polyspark.evaluation.gold.classes import VerbClasses, read_classes
from polyspark.evaluation.gold.labelled import LabelledUses, read_labelled
from polyspark.evaluation.gold.pairs import LEAST_PAIRS, RatedPairs, read_pairs
from polyspark.evaluation.gold.senses import SenseKey, TaggedCorpus, read_gold_senses
from polyspark.languages.lemmas import normal_form


@dataclass(frozen=True)
class GoldSets:
    classes: list[VerbClasses]
    similarity: list[RatedPairs]
    compositionality: list[RatedPairs]
    nonliteral: list[LabelledUses]
    senses: list[TaggedCorpus | SenseKey]

    def words(self) -> set[str]:
        others: list[RatedPairs | LabelledUses | TaggedCorpus | SenseKey]
        others = [*self.similarity, *self.compositionality, *self.nonliteral, *self.senses]
        return {verb for gold in self.classes for verb in gold.verbs} | {word for gold in others for word in gold.words}

    def check_coverage(self, targets: Collection[str], vocabulary: Collection[str]) -> None:
        """Both hold lemmas: the targets that occur, and all that will have a vector."""
        verb_sets = [(gold.name, gold.verbs) for gold in self.classes] + [(g.name, g.words) for g in self.nonliteral]
        for name, verbs in verb_sets:
            if set(verbs).isdisjoint(targets):
                raise PolysparkError(
                    f"{name}: none of its verbs ({', '.join(verbs[:5])}, …) is a target that occurs in the corpora"
                )
        for gold in [*self.similarity, *self.compositionality]:
            covered = sum(normal_form(a) in vocabulary and normal_form(b) in vocabulary for a, b, _ in gold.pairs)
            if covered < LEAST_PAIRS:
                raise PolysparkError(
                    f"{gold.name}: only {covered} of its pairs ({', '.join(gold.pairs[0][:2])}; …) "
                    f"have both words in the vocabulary, and a correlation needs {LEAST_PAIRS}"
                )


def read_gold_sets(config: Config) -> GoldSets:
    settings = config.evaluate
    tables = [*settings.similarity, *settings.compositionality, *settings.nonliteral, *settings.senses]
    names = _short_names([*settings.classes, *(table.path for table in tables)])
    return GoldSets(
        [read_classes(path, names[path]) for path in settings.classes],
        [read_pairs(table, names[table.path]) for table in settings.similarity],
        [read_pairs(table, names[table.path], particle_verbs=True) for table in settings.compositionality],
        [read_labelled(table, names[table.path]) for table in settings.nonliteral],
        [read_gold_senses(gold, names[gold.path], config) for gold in settings.senses],
    )


def _short_names(locations: Sequence[str]) -> dict[str, str]:
    """The shortest ends of the paths that tell them apart."""
    paths = {location: without_credentials(location).rstrip("/").split("/") for location in locations}
    length = 1
    while len({tuple(path[-length:]) for path in paths.values()}) < len({tuple(path) for path in paths.values()}):
        length += 1
    return {location: "/".join(path[-length:]) for location, path in paths.items()}
