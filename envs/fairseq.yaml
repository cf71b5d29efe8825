# fairseq is archived upstream and needs Python 3.10, so it has an environment of its own.
channels: [conda-forge]
dependencies:
  - python=3.10
  - fairseq=0.12.3
