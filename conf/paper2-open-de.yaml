# Paper 2's nine models on German CoNLL-U text and open gold sets.
# `polyspark fetch` brings a treebank and the gold sets. The figures in docs/paper2.md are from far more text.
output: runs/paper2-open-de
language: de
corpora:
  - {name: de, path: data/de, format: conllu}
targets: {min_count: 101, min_count_complex: 51}  # at the paper's 201, a small corpus has few particle verbs
models: [sgns, np-mssg, crp, whispers, hdp, xmeans-nn, xmeans-w10exp, birch-nn, birch-w10exp]
# One pass, the paper's setting, teaches next to nothing on a few million tokens.
skipgram: {epochs: 4, subsample: 0.0001}
evaluate:
  similarity: [data/gold/similarity/wordsim353-german.txt, data/gold/similarity/simlex-german.txt]
