"""Forms and stores the classes over all of a model's senses, with each sense's neighbours and place on the map."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from polyspark.classes.map import lay_out
from polyspark.classes.neighbours import find_neighbours
from polyspark.classes.space import Degrees, SenseSpace
from polyspark.classes.substitute_space import SubstituteSpace
from polyspark.models.base import ClassEvidence
from polyspark.models.table import model_class
from polyspark.senses.lexicon import Lexicon
from polyspark.store.fingerprint import seed_for
from polyspark.store.job import Job
from polyspark.store.layouts import write_layout
from polyspark.store.records import Classing

_SPACES = {ClassEvidence.VECTORS: SenseSpace, ClassEvidence.SUBSTITUTES: SubstituteSpace}


def space_of(lexicon: Lexicon, verbs: Sequence[str], seed: int) -> SenseSpace:
    """Return some verbs' senses in the kind of space that their model forms its classes in."""
    evidence = model_class(lexicon.inventory.model).class_evidence
    return _SPACES[evidence](lexicon, verbs, seed)


def form_classes(job: Job, lexicon: Lexicon, space: SenseSpace, gold_k: int | None) -> Classing:
    """Store the classes, neighbours and map of a space that holds all of a lexicon's verbs.

    `gold_k` is the number of classes in the run's first gold set, if it has one.
    """
    inventory = lexicon.inventory
    seed = seed_for(job.config.seed, "layout")
    neighbours = find_neighbours(lexicon.vectors, space.verb_of_sense, seed)
    places = lay_out(lexicon.vectors, neighbours.rows, seed)
    degrees = space.degrees(_number_of_classes(job.config.classes.k, gold_k, space), repeat=0)
    return Classing(
        model=inventory.model,
        layer=inventory.layer,
        file=job.folder.write_table("classes", _memberships(lexicon, degrees)),
        layout=write_layout(job.folder, inventory, places, neighbours.rows, neighbours.cosines),
        exact=neighbours.exact,
    )


def _number_of_classes(setting: int | str | None, gold_k: int | None, space: SenseSpace) -> int:
    if isinstance(setting, int):
        return setting
    if setting is None and gold_k is not None:
        return gold_k
    return space.natural_k()


def _memberships(lexicon: Lexicon, degrees: Degrees) -> pa.Table:
    """Return a row for each class that a sense is in: by sense, and a sense's strongest class first."""
    entries = degrees.tocoo()
    order = np.lexsort((-entries.data, entries.row))
    senses = entries.row[order]
    table = lexicon.senses.drop_columns("weight").take(senses)
    table = table.append_column("class_id", [entries.col[order].astype(np.int64) + 1])
    table = table.append_column("membership", [entries.data[order].astype(np.float64)])
    return table.append_column("strongest", [np.diff(senses, prepend=-1) > 0])
