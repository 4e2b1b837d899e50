# Soper and Koenig, "Modeling the Role of Polysemy in Verb Categorization", as published.
# The BNC, the gold classes and the word2vec file are not included; see docs/paper1.md.
output: runs/paper1-bnc
language: en
corpora:
  - {name: bnc, path: data/bnc/Texts, format: bnc}
sample: {per_target: 100}
encoder:
  model: google-bert/bert-base-uncased
  layers: [8]  # the paper names none; this is the best for similarity in the work it follows
models: [random, static, decont, aggr, mpro]
static: {vectors: data/gigaword-tagged/model.bin}
evaluate:
  classes: data/17verb-classes.txt
  k_range: [5, 50]
