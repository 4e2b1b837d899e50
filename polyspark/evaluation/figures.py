"""Paper 2's Figure 1: how many senses a model finds, and how alike a verb's senses are."""

import numpy as np

from polyspark.clustering.kmeans import unit_length
from polyspark.senses.lexicon import Lexicon

QUANTILES = {"cosine_min": 0, "cosine_q1": 25, "cosine_median": 50, "cosine_q3": 75, "cosine_max": 100}


def sense_figures(lexicon: Lexicon) -> dict[str, float | None]:
    """Return the senses a verb, and quantiles of the cosines between two senses of one verb (None if none has two)."""
    cosines = []
    for verb in lexicon.inventory.verbs:
        senses = unit_length(lexicon.vectors[lexicon.rows(verb)])
        cosines.append((senses @ senses.T)[np.triu_indices(len(senses), 1)])
    pairs = np.concatenate(cosines)
    quantiles = {name: float(np.percentile(pairs, q)) if len(pairs) else None for name, q in QUANTILES.items()}
    return {"senses_per_verb": len(lexicon.vectors) / len(lexicon.inventory.verbs), **quantiles}
