# flickr8k_natural with Chinese sources. Only the subwords differ, since Chinese is split into characters.
extends: flickr8k_natural

corpora: [chinese]
corpus_definitions:
  chinese:
    captions: "{data_dir}/flickr8k_cn"
    layout: flickr8k_cn
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    keep: all
    drop: [repeated]
    discover: true
    source_language: zh
    how_to_get: >-
      Put the folder data/ of github.com/li-xirong/flickr8kcn in {data_dir} as flickr8k_cn/. Flickr8k's photos
      (Hodosh, Young and Hockenmaier 2013) come from its authors on request: put Images/ in {data_dir}/flickr8k/.

systems: [gated, gated_cw]
text: {bpe_merges: 3000, source_characters: true}
