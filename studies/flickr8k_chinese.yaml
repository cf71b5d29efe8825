# Chinese to English on Flickr8k's photos. The three corpora have the same captions, and differ in what is hidden.
extends: flickr8k

corpora: [plain, gender_hidden, colour_hidden]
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

text: {bpe_merges: 1500, source_characters: true}
model: {heads: 2}
