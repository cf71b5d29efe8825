# Chinese to English on Flickr8k's photos. The three corpora have the same captions, and differ in what is hidden.
corpus_definitions:
  plain: &chinese
    captions: "{data_dir}/flickr8k_cn"
    layout: flickr8k_cn
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    keep: one_gender
    drop: [animals, repeated]
    source_language: zh
    how_to_get: >-
      Put the folder data/ of github.com/li-xirong/flickr8kcn in {data_dir} as flickr8k_cn/. Flickr8k's photos
      (Hodosh, Young and Hockenmaier 2013) come from its authors on request: put Images/ in {data_dir}/flickr8k/.
  gender_hidden: {<<: *chinese, hide: gender}
  colour_hidden: {<<: *chinese, hide: colour}

systems: [transformer, gated, concat]
system_definitions:
  gated: &gated {unit_features: true, feature_dropout: 0.2}
  gated_wd: *gated
  gated_noise: *gated
  concat: &concat {feature_dropout: 0.2}
  concat_wd: *concat
  concat_noise: *concat
seeds: [1, 2, 3]
text: {bpe_merges: 1500, source_characters: true}
features: {grid_size: 7}
model: {encoder_layers: 2, decoder_layers: 2, heads: 2, width: 64, feed_forward: 128, dropout: 0.05}
training: {batch_tokens: 1024, learning_rate: 0.008, warmup_updates: 400, patience: 3, average_last: 5}
search: {beam: 1}
evaluation: {gender_words: pronouns_and_nouns}
