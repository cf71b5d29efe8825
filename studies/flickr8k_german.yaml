# The control: English to German on Flickr8k's photos. The text tells all, so the paper predicts no effect.
extends: flickr8k

corpora: [flickr8k_german]
corpus_definitions:
  flickr8k_german:
    captions: "{data_dir}/flickr8k/multi30k_overlap.tsv"
    columns: {source: en, caption: de}
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    keep: all
    source_language: en
    target_language: de
    how_to_get: >-
      multi30k_overlap.tsv has the columns image, en, de and split, and a row for each line of Multi30k whose
      Flickr id is in Flickr8k. See docs/results.md.

systems: [transformer, gated]
model: {heads: 2, dropout: 0.1}
search: {beam: 5}
