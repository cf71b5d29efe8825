# The control: English to German, trained on Flickr8k's photos and tested on all of Test2016. The text tells all, so
# the paper predicts no effect.
extends: flickr8k

corpora: [flickr8k_german]
corpus_definitions:
  flickr8k_german:
    captions: "{data_dir}/flickr8k/multi30k_overlap.tsv"
    columns: {source: en, caption: de}
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    parallel:
      test:
        source: "{data_dir}/multi30k/data/task1/raw/test_2016_flickr.en.gz"
        target: "{data_dir}/multi30k/data/task1/raw/test_2016_flickr.de.gz"
        images: "{data_dir}/multi30k/data/task1/image_splits/test_2016_flickr.txt"
        photos: {first_of: ["{data_dir}/multi30k/test2016_images.tar", "{data_dir}/flickr30k/images"]}
    keep: all
    source_language: en
    target_language: de
    how_to_get: >-
      multi30k_overlap.tsv has the columns image, en, de and split, and a row for each line of Multi30k whose
      Flickr id is in Flickr8k. The README of github.com/multi30k/dataset says how to get Test2016's text and photos.

systems: [transformer, gated]
model: {heads: 2, dropout: 0.1}
search: {beam: 5}
