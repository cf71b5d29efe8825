# The paper's experiment on real photos, small enough for a CPU. Flickr8k nearly always names the gender
# in a noun, so every caption with exactly one gender is kept, and the source is that caption neutralised.
corpus_definitions:
  flickr8k:
    captions: {first_of: ["{data_dir}/flickr8k/captions.tsv", "{data_dir}/flickr8k/captions.txt"]}
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    ignore_splits: [extra]
    keep: one_gender
    drop: [animals, repeated]
    translator: neutralise
    how_to_get: >-
      Flickr8k (Hodosh, Young and Hockenmaier 2013) comes from its authors on request. Put the common
      captions.txt and Images/ in {data_dir}/flickr8k/, or captions.tsv (image, caption, split) and images.tar.

# The paper's recipe needs twice as many captions. This one was chosen on validation data:
# - The small model, patience, beam and grid let a training end in minutes on one core.
# - Concatenation needs thousands of updates before it looks at the photo, hence the small batches. With fewer than
#   8 heads it looks much later still, and without `feature_dropout` it learns the training photos by heart.
# - Without `unit_features`, the pooled vector has a length of about 28, and this learning rate shuts the gate for good.
system_definitions:
  gated: &gated {unit_features: true, feature_dropout: 0.2}
  gated_wd: *gated
  gated_cw: *gated
  gated_noise: *gated
  concat: &concat {feature_dropout: 0.2}
  concat_wd: *concat
  concat_noise: *concat
  selective: *concat
  gated_dinov2: {<<: *gated, fusion: gated, backbone: facebook/dinov2-small, label: Gated Fusion (DINOv2)}
  selective_dinov2: {<<: *concat, fusion: selective, backbone: facebook/dinov2-small, label: Selective Attention (DINOv2)}
systems: [transformer, gated, gated_wd, concat, concat_wd, gated_noise]
seeds: [1, 2, 3]
text: {bpe_merges: 3000}
features: {grid_size: 7}
model: {encoder_layers: 2, decoder_layers: 2, heads: 8, width: 64, feed_forward: 128, dropout: 0.05}
training: {batch_tokens: 1024, learning_rate: 0.008, warmup_updates: 400, patience: 3, average_last: 5}
search: {beam: 1, max_length: 60}
ambiguity: {updates: 1200}
evaluation: {gender_words: pronouns_and_nouns}
