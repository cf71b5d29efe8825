# The paper's experiment on real photos, small enough for a CPU. Flickr8k nearly always names the gender
# in a noun, so every caption with exactly one gender is kept, and the source is that caption neutralised.
corpus_definitions:
  flickr8k:
    captions: {first_of: ["{data_dir}/flickr8k/captions.tsv", "{data_dir}/flickr8k/captions.txt"]}
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    ignore_splits: [extra]
    keep: one_gender
    translator: neutralise
    how_to_get: >-
      Flickr8k (Hodosh, Young and Hockenmaier 2013) comes from its authors on request. Put the common
      captions.txt and Images/ in {data_dir}/flickr8k/, or captions.tsv (image, caption, split) and images.tar.

seeds: [1, 2, 3]
text: {bpe_merges: 3000}
features: {backbone: resnet50.a1_in1k, grid_size: 7}
model: {encoder_layers: 2, decoder_layers: 2, dropout: 0.1}
training: {batch_tokens: 2048, learning_rate: 0.003, warmup_updates: 400, max_epochs: 12, average_last: 3}
search: {beam: 1}
evaluation: {gender_words: pronouns_and_nouns}
