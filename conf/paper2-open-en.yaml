# Paper 2's nine models on English CoNLL-U text and open gold sets.
# `polyspark fetch` brings a treebank and the gold sets. The figures in docs/paper2.md are from far more text.
output: runs/paper2-open-en
language: en
corpora:
  - {name: en, path: data/en, format: conllu}
models: [sgns, np-mssg, crp, whispers, hdp, xmeans-nn, xmeans-w10exp, birch-nn, birch-w10exp]
# One pass, the paper's setting, teaches next to nothing on a few million tokens.
skipgram: {epochs: 2, subsample: 0.0001}
evaluate:
  similarity: data/gold/spa-verb/SpA-Verb.txt
  classes: data/gold/spa-verb/17verb-classes.txt
  nonliteral: data/gold/nonliteral/TroFi_formatted_all3737.csv
  k_range: null  # paper 2 clusters at the gold k only
