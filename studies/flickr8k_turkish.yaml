# The paper's language pair on Flickr8k's photos. Both corpora have the same captions, in machine-translated Turkish.
extends: flickr8k

corpora: [plain, gender_hidden]
corpus_definitions:
  plain: &turkish
    captions:
      first_of: ["{data_dir}/flickr8k/captions.tsv", "{data_dir}/flickr8k/captions.txt"]
    translations:
      first_of: ["{data_dir}/flickr8k_tr/sss-2.txt", "{data_dir}/flickr8k_tr/sss-2.txt.xz"]
    layout: flickr8k_tr
    photos: {first_of: ["{data_dir}/flickr8k/images.tar", "{data_dir}/flickr8k/Images"]}
    ignore_splits: [extra]
    keep: one_gender
    drop: [animals, repeated]
    source_language: tr
    how_to_get: >-
      Put sss-2.txt of github.com/plastikmind/image-captioning-in-turkish in {data_dir}/flickr8k_tr/. Flickr8k
      (Hodosh, Young and Hockenmaier 2013) comes from its authors on request. Put the common captions.txt and Images/
      in {data_dir}/flickr8k/, or captions.tsv (image, caption, split) and images.tar.
  gender_hidden: {<<: *turkish, hide: gender}

systems: [transformer, gated, gated_wd, concat, concat_wd]
seeds: [1, 2, 3, 4, 5]
