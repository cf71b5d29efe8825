# The environment of every step but fairseq's, for --sdm conda. The libraries are those of pyproject.toml.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - deep-translator>=1.11.4
      - huggingface-hub>=0.30
      - jinja2>=3.1
      - matplotlib>=3.8
      - numba>=0.61
      - numpy>=2
      - pillow>=11
      - pyarrow>=16
      - pydantic>=2.7
      - pyyaml>=6
      - requests>=2.32
      - sacrebleu>=2.4
      - sacremoses>=0.1.1
      - safetensors>=0.4
      - scipy>=1.13
      - sentencepiece
      - subword-nmt>=0.3.8
      - tabulate>=0.9
      - timm>=1.0.15
      - torch>=2.6
      - tqdm>=4.66
      - transformers>=4.45
      - urllib3>=2.6
