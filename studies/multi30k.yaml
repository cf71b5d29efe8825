# Multi30k, English to German, with the paper's recipe. Text-only where there are neither photos nor features.
corpus_definitions:
  multi30k:
    source_language: en
    target_language: de
    photos: "{data_dir}/flickr30k/images"
    photos_optional: true
    parallel:
      train:
        source: "{data_dir}/multi30k/data/task1/raw/train.en.gz"
        target: "{data_dir}/multi30k/data/task1/raw/train.de.gz"
        images: "{data_dir}/multi30k/data/task1/image_splits/train.txt"
        features: "{data_dir}/multi30k/features/train-resnet50"
      valid:
        source: "{data_dir}/multi30k/data/task1/raw/val.en.gz"
        target: "{data_dir}/multi30k/data/task1/raw/val.de.gz"
        images: "{data_dir}/multi30k/data/task1/image_splits/val.txt"
        features: "{data_dir}/multi30k/features/val-resnet50"
      test2016:
        source: "{data_dir}/multi30k/data/task1/raw/test_2016_flickr.en.gz"
        target: "{data_dir}/multi30k/data/task1/raw/test_2016_flickr.de.gz"
        images: "{data_dir}/multi30k/data/task1/image_splits/test_2016_flickr.txt"
        features: "{data_dir}/multi30k/features/test_2016_flickr-resnet50"
      multisense:
        source: "{data_dir}/multisense/multisense.en.txt"
        target: "{data_dir}/multisense/multisense.de.txt"
        images: "{data_dir}/multisense/images.txt"
        photos: "{data_dir}/multisense/images"
        optional: true
    how_to_get: >-
      Flickr30k's photos come on request. The README of github.com/multi30k/dataset says how to get them, and
      the published features, which may go in {data_dir}/multi30k/features/ instead.
      The README of github.com/spandanagella/multisense says how to get Multisense's photos.
      Disk: 13 GB of features, beside the photos.

public_files:
  multi30k:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1
    folder: "{data_dir}/multi30k/data/task1"
    sha256:
      raw/train.en.gz: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
      raw/train.de.gz: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
      image_splits/train.txt: 97ee57e160a46c7d0e75298ebf57967e1245698a6f8806436ff07e61d1a41221
      raw/val.en.gz: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
      raw/val.de.gz: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
      image_splits/val.txt: db26f03eaf833ec47bfaea129ed053b68cbcfc5d1f9a09c4cdf7c88fbfea7108
      raw/test_2016_flickr.en.gz: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
      raw/test_2016_flickr.de.gz: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
      image_splits/test_2016_flickr.txt: 871e8ecafc66fb13e044ecccf669d04a865b4c58553227df86b933f0337a1563
  multisense:
    url: https://raw.githubusercontent.com/spandanagella/multisense/8398e67e2f4293bc0729ee47a897f69749804f16
    folder: "{data_dir}/multisense"
    sha256:
      multisense.en.txt: 8b9752aa4a6a646d878bbbdf6a6fa3b8b333e9d4b3ba165f89c2a928f50dc3fa
      multisense.de.txt: e997c48b424c9edd8956960ff85cec9b46660c0df17bd555af2d6c4fa1128765
      images.txt: 9c6bd9f97f71610bffb00cf21beab9dc45691b9df83aca6e0be319cc54b2e5d2
