"""Gives a gold set's uses their senses, for the evaluations that score single uses."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.clustering.kmeans import Labels, unit_length
from polyspark.encoding.announcing import announce
from polyspark.engines.base import Engine
from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.labelled import LabelledUse, LabelledUses
from polyspark.evaluation.gold.senses import GOLD_CORPUS, SenseKey, TaggedCorpus, first_of_each
from polyspark.languages.lemmas import normal_form
from polyspark.senses.lexicon import Lexicon
from polyspark.senses.picking import Picker, PickTask, picker_of
from polyspark.store.context_ids import ID_PREFIX
from polyspark.store.job import Job
from polyspark.store.records import InductionRecord, SampleRecord
from polyspark.store.senses import senses_by_members
from polyspark.store.shards import read_shards

_USES_PER_THREAD = 500
_USE = ["lemma", "context_id", "text", "start", "end"]


class TaggedVerb(NamedTuple):
    """The scored uses of one verb, with a value for each use in each field."""

    gold: Sequence[object]
    forms: Sequence[str]
    senses: Sequence[object]  # the model's


class GoldUses:
    """Finds a model's sense for each use in a gold set. The engine is started only if uses must be encoded."""

    def __init__(
        self, job: Job, engine: Callable[[], Engine], sample: SampleRecord, induction: InductionRecord
    ) -> None:
        self._job = job
        self._engine = engine
        self._sample = sample
        self._induction = induction

    def senses_of_labelled(self, lexicon: Lexicon, gold: LabelledUses) -> Labels:
        """Return the sense of each labelled use. A verb that the model lacks has one sense."""
        senses = np.zeros(len(gold.uses), np.int64)
        known = [number for number, use in enumerate(gold.uses) if use.verb in lexicon.inventory.verbs]
        if not known:
            return senses
        uses = [gold.uses[number] for number in known]
        if lexicon.inventory.words is None:
            senses[known] = self._pick(self._picker(lexicon), _as_contexts(uses))
        else:
            senses[known] = _pick_by_word_vectors(lexicon, uses)
        return senses

    def tagged_verbs(self, lexicon: Lexicon, gold: TaggedCorpus | SenseKey) -> dict[str, TaggedVerb]:
        """Return the verbs that have two or more uses with both a gold sense and the model's."""
        lemmas = [lemma for lemma in gold.words if lemma in lexicon.inventory.verbs]
        if not lemmas:
            return {}
        if isinstance(gold, TaggedCorpus) and not gold.in_corpora:
            uses = self._from_other_corpus(lexicon, gold, lemmas)
        else:
            uses = self._from_sample(lexicon, gold, lemmas)
        verbs = {}
        for lemma, group in groupby(uses.select([*_USE, "gold", "sense"]).to_pylist(), lambda use: use["lemma"]):
            of_verb = list(group)
            if len(of_verb) > 1:
                verbs[lemma] = TaggedVerb(
                    gold=[use["gold"] for use in of_verb],
                    forms=[normal_form(use["text"][use["start"] : use["end"]]) for use in of_verb],
                    senses=[use["sense"] for use in of_verb],
                )
        return verbs

    def _from_other_corpus(self, lexicon: Lexicon, gold: TaggedCorpus, lemmas: list[str]) -> pa.Table:
        """Return uses from a corpus that is not the run's, with the senses that the model picks for them."""
        uses = self._drawn(gold, lemmas)
        picker = self._picker(lexicon).reading({GOLD_CORPUS: gold.files[0].word_classes})
        return uses.append_column("sense", [self._pick(picker, uses)])

    def _from_sample(self, lexicon: Lexicon, gold: TaggedCorpus | SenseKey, lemmas: list[str]) -> pa.Table:
        """Return the sampled contexts that have a gold sense, with the senses that were induced for them."""
        uses = pa.concat_tables(self._sampled(lexicon, lemma, gold) for lemma in lemmas)
        if not len(uses):
            advice = "; a key's instances are documents' names or contexts' ids" if isinstance(gold, SenseKey) else ""
            raise PolysparkError(f"{gold.name}: none of its uses is in the sample{advice}")
        return uses

    def _sampled(self, lexicon: Lexicon, lemma: str, gold: TaggedCorpus | SenseKey) -> pa.Table:
        [contexts] = read_shards(self._job.folder, [self._sample.verbs[lemma].shard], [*_USE, "document"])
        [senses] = lexicon.read([lemma], ["context_ids"], 1)
        # Dropped uses count as one more sense, so that dropping them wins nothing.
        labels = pa.array(senses_by_members(senses["context_ids"], contexts["context_id"].to_numpy()))
        tags = _gold_senses(gold, lemma, contexts)
        return contexts.append_column("gold", tags).append_column("sense", labels).filter(tags.is_valid())

    def _drawn(self, gold: TaggedCorpus, lemmas: list[str]) -> pa.Table:
        """Return up to `per_target` tagged uses of each verb. They are in the order of their ids, which is random."""
        return first_of_each(gold.uses.filter(pc.field("lemma").isin(lemmas)), "lemma", self._job.config.per_target)

    def _picker(self, lexicon: Lexicon) -> Picker:
        return picker_of(self._job.config, self._sample, self._induction, lexicon.inventory)

    def _pick(self, picker: Picker, uses: pa.Table) -> Labels:
        """Return the sense of each use, which the workers find if that takes the encoder."""
        if not picker.encodes:  # too little work for a cluster
            return picker.pick(uses, threads=1).rows
        engine = self._engine()
        senses = np.empty(len(uses), np.int64)
        size = _USES_PER_THREAD * engine.threads
        # A slice would travel with all that it is cut from.
        tasks = [
            PickTask(picker, uses.take(np.arange(start, min(start + size, len(uses)))), start, engine.threads)
            for start in range(0, len(uses), size)
        ]
        advance = self._job.progress("Encoding the gold", len(uses), "contexts")
        for task, (found, encoder_use) in engine.map(PickTask.run, tasks):
            announce(encoder_use)
            senses[task.start : task.start + len(found)] = found
            advance(len(found))
        return senses


def _gold_senses(gold: TaggedCorpus | SenseKey, lemma: str, contexts: pa.Table) -> pa.Array:
    """Return the gold sense of each of a verb's contexts, or null where it has none."""
    ids = contexts["context_id"]
    if isinstance(gold, SenseKey):
        key = gold.senses[lemma]
        instances = zip(ids.to_pylist(), contexts["document"].to_pylist(), strict=True)
        senses = [key.get(str(n)) or key.get(f"{ID_PREFIX}{n}") or key.get(document) for n, document in instances]
        return pa.array(senses, pa.string())
    tagged = gold.uses.select(["lemma", "context_id", "gold"]).filter(pc.field("lemma") == lemma)
    return tagged["gold"].take(pc.index_in(ids, tagged["context_id"]))


def _as_contexts(uses: Sequence[LabelledUse]) -> pa.Table:
    """Return labelled uses as texts, each with the span of its verb."""
    texts = [" ".join(use.forms) for use in uses]
    ends = [len(" ".join(use.forms[: use.position + 1])) for use in uses]
    starts = [end - len(use.forms[use.position]) for use, end in zip(uses, ends, strict=True)]
    return pa.table({"lemma": [use.verb for use in uses], "text": texts, "start": starts, "end": ends})


def _pick_by_word_vectors(lexicon: Lexicon, uses: Sequence[LabelledUse]) -> list[int]:
    """Return each use's sense by paper 2's rule: that which is nearest to the mean of the sentence's other words."""
    words = {}
    for lemma, by_class in lexicon.entries({lemma for use in uses for lemma in use.lemmas}).items():
        if by_class:
            commonest = max(by_class.values(), key=lambda entry: entry.frequency)
            words[lemma] = commonest.shares @ commonest.vectors

    def pick(use: LabelledUse) -> int:
        senses = lexicon.vectors[lexicon.rows(use.verb)]
        context = [words[lemma] for i, lemma in enumerate(use.lemmas) if i != use.position and lemma in words]
        return int(np.argmax(unit_length(senses) @ np.mean(context, axis=0))) if context else 0

    return list(map(pick, uses))
