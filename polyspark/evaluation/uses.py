"""Gives a gold set's uses their senses, for the evaluations that score single uses."""

from collections.abc import Callable
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyspark.clustering.kmeans import Labels
from polyspark.encoding.announcing import announce
from polyspark.engines.base import Engine
from polyspark.errors import PolysparkError
from polyspark.evaluation.gold.labelled import LabelledUses
from polyspark.evaluation.gold.senses import GOLD_CORPUS, SenseKey, TaggedCorpus
from polyspark.evaluation.tasks.nonliteral import as_contexts, pick_by_word_vectors
from polyspark.evaluation.tasks.senses import TaggedVerb
from polyspark.languages.lemmas import normal_form
from polyspark.senses.lexicon import Lexicon
from polyspark.senses.picking import Picker, PickTask, picker_of
from polyspark.store.job import Job
from polyspark.store.records import InductionRecord, SampleRecord
from polyspark.store.shards import read_shards

_USES_PER_THREAD = 500
_USE = ["lemma", "context_id", "text", "start", "end"]


class GoldUses:
    def __init__(
        self, job: Job, engine: Callable[[], Engine], sample: SampleRecord, induction: InductionRecord
    ) -> None:
        self._job, self._engine, self._sample, self._induction = job, engine, sample, induction

    def senses_of_labelled(self, lexicon: Lexicon, gold: LabelledUses) -> Labels:
        """A verb that the model lacks has one sense."""
        senses = np.zeros(len(gold.uses), np.int64)
        if known := [n for n, use in enumerate(gold.uses) if use.verb in lexicon.inventory.verbs]:
            uses = [gold.uses[n] for n in known]
            by_words = lexicon.inventory.words is not None
            senses[known] = (
                pick_by_word_vectors(lexicon, uses)
                if by_words
                else self._pick(self._picker(lexicon), as_contexts(uses))
            )
        return senses

    def tagged_verbs(self, lexicon: Lexicon, gold: TaggedCorpus | SenseKey) -> dict[str, TaggedVerb]:
        """Those with two or more uses to score: sampled ones or, of a corpus that is not the run's, `per_target`."""
        if not (lemmas := [lemma for lemma in gold.words if lemma in lexicon.inventory.verbs]):
            return {}
        if isinstance(gold, TaggedCorpus) and not gold.in_corpora:
            uses = self._drawn(gold, lemmas)
            picker = self._picker(lexicon).reading({GOLD_CORPUS: gold.files[0].word_classes})
            uses = uses.append_column("sense", [self._pick(picker, uses)])
        else:
            uses = pa.concat_tables(self._sampled(lexicon, lemma, gold) for lemma in lemmas)
            if not len(uses):
                raise PolysparkError(
                    f"{gold.name}: none of its uses is in the sample"
                    + (
                        "; a key's instances are documents' names or contexts' ids"
                        if isinstance(gold, SenseKey)
                        else ""
                    )
                )
        verbs = {}
        for lemma, group in groupby(uses.select([*_USE, "gold", "sense"]).to_pylist(), lambda use: use["lemma"]):
            rows = [(use["gold"], normal_form(use["text"][use["start"] : use["end"]]), use["sense"]) for use in group]
            if len(rows) > 1:
                verbs[lemma] = TaggedVerb(*zip(*rows, strict=True))
        return verbs

    def _sampled(self, lexicon: Lexicon, lemma: str, gold: TaggedCorpus | SenseKey) -> pa.Table:
        [contexts] = read_shards(self._job.folder, [self._sample.verbs[lemma].shard], [*_USE, "document"])
        [senses] = lexicon.read([lemma], ["context_ids"], 1)
        ids, members = contexts["context_id"], senses["context_ids"]
        if isinstance(gold, SenseKey):
            key, names = gold.senses[lemma], zip(ids.to_pylist(), contexts["document"].to_pylist(), strict=True)
            tags = pa.array([key.get(str(number)) or key.get(document) for number, document in names], pa.string())
        else:
            tagged = gold.uses.select(["lemma", "context_id", "gold"]).filter(pc.field("lemma") == lemma)
            tags = tagged["gold"].take(pc.index_in(ids, tagged["context_id"]))
        labels = pc.list_parent_indices(members).take(pc.index_in(ids, pc.list_flatten(members)))
        return contexts.append_column("gold", tags).append_column("sense", labels).filter(tags.is_valid())

    def _drawn(self, gold: TaggedCorpus, lemmas: list[str]) -> pa.Table:
        uses = gold.uses.filter(pc.field("lemma").isin(lemmas))
        verbs = uses["lemma"].combine_chunks().dictionary_encode().indices.to_numpy()
        return uses.filter(np.arange(len(verbs)) - np.searchsorted(verbs, verbs) < self._job.config.per_target)

    def _picker(self, lexicon: Lexicon) -> Picker:
        return picker_of(self._job.config, self._induction, lexicon.inventory)

    def _pick(self, picker: Picker, uses: pa.Table) -> Labels:
        if not picker.encodes:  # too little work for a cluster
            return picker.pick(uses, threads=1)
        engine, senses = self._engine(), np.empty(len(uses), np.int64)
        size = _USES_PER_THREAD * engine.threads
        # A slice would travel with all that it is cut from.
        tasks = [
            PickTask(picker, uses.take(np.arange(start, min(start + size, len(uses)))), start, engine.threads)
            for start in range(0, len(uses), size)
        ]
        advance = self._job.progress("Encoding the gold", len(uses), "contexts")
        for task, (found, use) in engine.map(PickTask.run, tasks):
            announce(use)
            senses[task.start : task.start + len(found)] = found
            advance(len(found))
        return senses
