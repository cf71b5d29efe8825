# Turkish to English on all of Flickr8k's captions, with nothing masked. The test set `natural` has the test lines in
# which the photo decides a word, by choices that were found in the training split.
extends: flickr8k

corpora: [turkish]
corpus_definitions:
  turkish:
    captions:
      first_of: ["{data_dir}/flickr8k/captions.tsv", "{data_dir}/flickr8k/captions.txt"]
    translations:
      first_of: ["{data_dir}/flickr8k_tr/sss-2.txt", "{data_dir}/flickr8k_tr/sss-2.txt.xz"]
    layout: flickr8k_tr
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    ignore_splits: [extra]
    keep: all
    drop: [repeated]
    discover: true
    source_language: tr
    how_to_get: >-
      Put sss-2.txt of github.com/plastikmind/image-captioning-in-turkish in {data_dir}/flickr8k_tr/. Flickr8k
      (Hodosh, Young and Hockenmaier 2013) comes from its authors on request. Put the common captions.txt and Images/
      in {data_dir}/flickr8k/, or captions.tsv (image, caption, split) and images.tar.

# Chosen on validation data. Twice the captions allow a wider model, and concatenation hardly looks with the
# settings of `flickr8k`.
system_definitions:
  concat: {unit_features: true, feature_dropout: 0.1}
systems: [transformer, gated, gated_cw, concat]
text: {bpe_merges: 6000}
features: {backbone: facebook/dinov2-small, grid_size: 4}
model: {width: 96, feed_forward: 192}
training: {max_epochs: 20}
