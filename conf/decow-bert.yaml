# DECOW through Spark, German BERT on Ray, and global clustering of all senses.
# Under spark-submit and ray job submit, their clusters replace the two named here.
output: runs/decow-bert
language: de
corpora:
  - {name: decow14ax, path: data/decow14ax, format: vertical, columns: [word, pos, lemma]}
targets: {min_count: 101, min_count_complex: 201}
sample: {per_target: 100}
encoder: {model: google-bert/bert-base-german-cased, layers: [8]}
models: [mpro]
mpro: {method: xmeans}
classes: {k: 200}
spark: {master: "local[*]"}
ray: {address: local}
