corpus_definitions:
  c: {captions: captions.tsv, translator: neutralise}
systems: [transformer]
split: {valid: 2, test: 2}
