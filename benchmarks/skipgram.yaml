# For skipgram.py: paper 2's settings, which are the defaults.
output: unused
corpora:
  - {name: oanc, path: data/en/oanc, format: conllu}
  - {name: other, path: data/en/other, format: conllu}
targets: {min_count: 101}
evaluate:
  similarity:
    - data/gold/similarity/wordsim353-english.txt
    - data/gold/similarity/simlex-english.txt
    - data/gold/similarity/EN-SimVerb-3500.txt
