# The paper's Tables 1 and 2: three corpora, five systems, five seeds, four test sets. See docs/paper.md.
extends: multi30k

corpus_definitions:
  multi30k:
    photos_optional: false
    parallel: {multisense: {optional: false}}

  multi30k_tr:
    photos: "{data_dir}/flickr30k/images"
    parallel:
      train:
        target: "{data_dir}/multi30k/data/task1/raw/train.en.gz"
        images: "{data_dir}/multi30k/data/task1/image_splits/train.txt"
        features: "{data_dir}/multi30k/features/train-resnet50"
      valid:
        target: "{data_dir}/multi30k/data/task1/raw/val.en.gz"
        images: "{data_dir}/multi30k/data/task1/image_splits/val.txt"
        features: "{data_dir}/multi30k/features/val-resnet50"
      test:
        target: "{data_dir}/multi30k/data/task1/raw/test_2016_flickr.en.gz"
        images: "{data_dir}/multi30k/data/task1/image_splits/test_2016_flickr.txt"
        features: "{data_dir}/multi30k/features/test_2016_flickr-resnet50"
    how_to_get: The same photos or features as multi30k, which take no more disk.

  ambigcaps:
    # The first of these three that exists is used.
    release: {first_of: ["{data_dir}/ambigcaps/release.zip", "{data_dir}/ambigcaps/release"]}
    manifest: "{data_dir}/ambigcaps/manifest.tsv"
    captions: {first_of: ["{data_dir}/cc3m/*.tsv*", "{data_dir}/cc3m/*.parquet", "{data_dir}/cc3m/*.tar"]}
    photos: download
    how_to_get: >-
      For the paper's very test set, save the authors' archive,
      https://polybox.ethz.ch/index.php/s/oJtNIXmnEIkfG6x/download, as {data_dir}/ambigcaps/release.zip.
      For a colleague's, save their manifest as {data_dir}/ambigcaps/manifest.tsv.
      To rebuild the corpus, which gives another test set, put Conceptual Captions in {data_dir}/cc3m/:
      the official TSV, or a Hugging Face copy as Parquet or WebDataset shards.
      Disk: 37 GB of features, beside about 90,000 photos.
