"""Paper 1's `mpro` as scripts, without polyspark but for its table of WordNet's sense counts.

python -m peers.paper1 induce CONTEXTS_PARQUET ENCODING_PEER SCRATCH  # from a sample, with a fast encoder
python -m peers.paper1 whole TEXTS GOLD_CLASSES VERB ...              # from the corpus to the scores, plainly
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import torch
import transformers
from sklearn.cluster import KMeans

from polyspark.models.paper1.wordnet import sense_count

from peers.encoders import BASE, load_peer
from peers.loops import Reservoirs, conllu_loop


def senses_of(lemma: str, vectors: np.ndarray) -> np.ndarray:
    return KMeans(min(sense_count(lemma, "verb") or 2, len(vectors)), n_init=10).fit(vectors).cluster_centers_


def induce(contexts: str, peer: str, scratch: str) -> None:
    import pyarrow.parquet as pq

    table = pq.read_table(contexts).to_pydict()
    spans, lemmas = list(zip(table["start"], table["end"], strict=True)), np.array(table["lemma"])
    vectors = load_peer(peer, BASE, [8], Path(scratch))(table["text"], spans).numpy()
    print(sum(len(senses_of(lemma, vectors[lemmas == lemma])) for lemma in np.unique(lemmas)), "senses")


@torch.inference_mode()
def whole(texts: str, gold: str, *verbs: str) -> None:
    conllu_loop(Path(texts), found := Reservoirs(list(verbs)))
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(BASE), transformers.AutoModel.from_pretrained(BASE)
    senses, owners = [], []
    for lemma, kept in found.kept.items():
        uses, vectors = list(kept.values()), []
        for batch in (uses[start : start + 32] for start in range(0, len(uses), 32)):
            words = [text.split(" ") for text, _ in batch]
            inputs = tokenizer(words, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
            states = model(**inputs, output_hidden_states=True).hidden_states[8]
            places = ((row, inputs.word_to_tokens(row, position)) for row, (_, position) in enumerate(batch))
            vectors += [states[row, span.start : span.end].mean(0).numpy() for row, span in places if span]
        senses.append(senses_of(lemma, np.array(vectors)))
        owners += [lemma] * len(senses[-1])
    classes = [set(line.split()[1:]) for line in Path(gold).read_text().splitlines()]
    for k in range(5, min(51, len(owners))):
        for seed in range(5):
            members = set(
                zip(KMeans(k, n_init=3, random_state=seed).fit_predict(np.vstack(senses)), owners, strict=True)
            )
            overlaps = Counter((label, n) for label, verb in members for n, each in enumerate(classes) if verb in each)
            table = np.array([[overlaps[label, n] for n in range(len(classes))] for label in range(k)])
            pure, accurate = table.max(1)[table.max(1) > 1].sum(), table.max(0).sum()
            print(k, seed, 2 * pure * accurate / (pure + accurate) / len(found.kept))


if __name__ == "__main__":
    {"induce": induce, "whole": whole}[sys.argv[1]](*sys.argv[2:])
