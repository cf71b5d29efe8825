# Every setting, with the paper's value as its default. A study (studies/*.yaml, or a file of your own)
# says only what differs, and `--config` overrides both:
#   snakemake --cores 8 --config study=flickr8k seeds=[1] 'search={beam: 5}'

study: demo                   # a name in studies/, or the path of a YAML file
data_dir: data                # stands in for {data_dir} in a corpus's paths

# What to run: corpora x systems x seeds.
corpora: null                 # null: all that the study defines
systems: [transformer, gated, gated_wd, concat, concat_wd]
seeds: [1, 2, 3, 4, 5]

corpus_definitions: {}        # see docs/corpora.md
public_files: {}              # text that is fetched by checksum if data_dir lacks it; see studies/multi30k.yaml
system_definitions:
  transformer: {fusion: none, label: Transformer}
  gated: {fusion: gated, label: Gated Fusion}
  gated_wd: {fusion: gated, word_dropout: 0.1, label: Gated Fusion + Word Dropout}
  gated_cw: {fusion: gated, choice_weight: 4, label: Gated Fusion + Choice Weight}  # see docs/studies.md
  concat: {fusion: concat, label: Concatenation}
  concat_wd: {fusion: concat, word_dropout: 0.1, label: Concatenation + Word Dropout}
  selective: {fusion: selective, label: Selective Attention}            # Li et al. 2022
  gated_noise: {fusion: gated, noise: true, label: Gated Fusion on Noise}  # controls, which see nothing
  concat_noise: {fusion: concat, noise: true, label: Concatenation on Noise}

words:                        # your own word lists; null: the built-in ones
  pronouns: null
  nouns: null
  professions: null

filter:                       # a profession counts as single-gender when the corpus has it
  profession_min_count: 20    # in at least this many captions of one gender or the other,
  profession_purity: 0.98     # and at least this share of them has the same gender

download:
  timeout: 20                 # seconds for the whole of one photo, redirects included
  threads: 64
  per_host: 8                 # requests at once to one host
  retries: 2                  # after a failure that may pass, with doubling waits; a last try comes at the end
  retry_failed: false         # true: try again what failed for such a cause in an earlier run
  longest_wait: 900           # seconds that a host may ask us to wait, before its photos count as missing
  max_missing: 0.05           # if a larger share is missing for a cause that may pass, the step stops; 1: never
  max_bytes: 20000000
  max_pixels: 50000000
  placeholder_urls: 5         # one picture behind this many URLs is an "image removed" notice
  allow_private_hosts: false  # URLs are strangers' input, so private and loopback addresses are refused

split:                        # for a corpus that brings no split; whole photos are drawn
  valid: 1000                 # sentences
  test: 1000
  seed: 1

backtranslation:
  translator: null            # for corpora that name none; null: huggingface. docs/corpora.md lists them
  language: tr
  url: null                   # your own server, in place of the provider's
  api_key_env: null           # the variable that holds the key; null: the translator's own, such as DEEPL_API_KEY
  model: Helsinki-NLP/opus-mt-tc-big-en-tr  # for huggingface, a name or a folder; for openai, a name
  threads: 8
  requests_per_second: null   # null: 5 for a provider's service, and no limit for your own server
  timeout: 30                 # seconds for the whole of one request
  retries: 5                  # then the job stops; what it has is cached

text:
  bpe_merges: 10000           # joint, learned on the training split
  max_tokens: 250             # a sentence with more Moses tokens is refused
  source_characters: false    # true: split a source such as Chinese into characters
  cased: false                # true: keep upper case, so that default sacreBLEU compares with other papers'

features:
  backbone: resnet50.tv_in1k  # a timm or Hugging Face name, or a folder; a system may name its own
  pretrained: true            # false: seeded random weights
  image_size: null            # pixels a side that the backbone sees; null: its usual
  grid_size: null             # pool the grid to this many cells a side; null: keep it
  recipe: null                # paper or own (see docs/studies.md); null: the paper's for a ResNet, else its own

model:
  encoder_layers: 4
  decoder_layers: 4
  heads: 4
  width: 128
  feed_forward: 256
  dropout: 0.3
  gate: paper                 # paper: h + λ·v (equation 1); authors_code: (1 - λ)·h + λ·v

training:
  batch_tokens: 4096
  learning_rate: 0.005        # reached after the warm-up, then decaying with the root of the update
  initial_learning_rate: 1.0e-7
  warmup_updates: 2000
  adam_betas: [0.9, 0.98]
  label_smoothing: 0.1
  patience: 10                # stop after this many epochs without a better validation loss
  max_epochs: null
  average_last: 10            # epochs whose weights are averaged
  updates: null               # exactly this many, in place of patience and max_epochs

search:
  beam: 5
  max_length: 200             # subwords in a translation
  precision: auto             # auto: int8 selects among the rare words, on an x86 CPU; or float32, as fairseq
  guidance: 1                 # above 1, the photo counts for more; a list gives a row for each (docs/models.md)

wrong_images:
  draws: 5                    # each gives all the sentences of a photo one other photo
  seed: 1

probes: [other_gender, blank, none]  # further conditions, each with a drop; also blur, grey and module:function
metrics: []                   # scores of your own, as module:function; see docs/verdict.md

evaluation:
  gender_words: null          # pronouns or pronouns_and_nouns; null: pronouns, unless a test set's rivals differ in nouns
  hidden_words: null          # gender, colour or a word list, for hidden-word accuracy; a corpus's `hide` sets it
  resamples: 1000             # of the test photos, for the 95% intervals
  permutations: 10000         # for the test of the right photo against wrong ones
  min_gendered: 30            # with fewer gendered references, a verdict leads with BLEU
  accuracy_margin: 2.0        # a drop under its margin is too small to matter: this many points for an accuracy,
  bleu_margin: 0.5            # this many for BLEU,
  chrf_margin: 0.5            # and for chrF,
  likelihood_margin: 0.01     # this many nats a token for the ranking margin,
  score_margin: 0.05          # and for your own scores, this share of their standard deviation over sentences
  min_photos: 100             # "ignores image" needs at least this many photos

audit:                        # a source word leaks the gender if it is aligned with a gendered English word
  min_count: 5                # at least this often,
  purity: 0.95                # and this share of those has the same gender
  drop_leaking: false         # true: leave out every sentence that has such a word, before training

ambiguity:                    # for results/ambiguity.tsv; see docs/method.md
  corpus: null                # null: the first that hides words, or else the first
  system: gated
  counts: null                # of ambiguous training sentences; null: the most that fit, a half and a quarter of that
  shares: [25, 50, 100]       # the percentage of the training split that they make up
  updates: 2000
  seeds: [1, 2, 3]

# For results/alignment.tsv and results/ebmt.tsv; see docs/alignment.md.
bitexts: null                 # null: those whose folder exists, or else `synthetic`, which is generated
eflomal: false                # true: compare with eflomal too, once it is installed
bitext_definitions:           # source, target, then gold links or further references
  fr-en:
    folder: "{data_dir}/alignment/fr-en"
    train: [train20k.fr.xz, train20k.en.xz]
    dev: [dev.fr, dev.en, dev.gold]
    test: [test.fr, test.en, test.gold]
    links: null               # your word aligner's links for the test pairs, to compare with
    translate_dev: [translate_dev.fr, translate_dev.en]
    translate_test: [translate_test.fr, translate_test.en]
  zh-en:
    folder: "{data_dir}/alignment/zh-en"
    train: [train.zh.xz, train.en.xz]
    dev: [dev.zh, dev.en, dev.gold]
    test: [test.zh, test.en, test.gold]

engine: mmtcheck              # or fairseq, which the paper used; see docs/studies.md

# Changing anything below reruns nothing.
asking:                       # a system with a `model`; see docs/models.md
  threads: 8                  # requests at once to an endpoint
  timeout: 120                # seconds for each try of a request; a slow server gets several tries' time at once
  retries: 5                  # then the run stops; what it has is cached
  batch_size: 16              # sentences at once in a model on this machine; halved if memory runs out

fairseq:
  python: null                # the interpreter of its environment; not needed with --sdm conda

compute:
  device: auto                # auto, cpu, cuda or cuda:N. On a cluster, only cuda asks for a GPU.
  train_threads: 1            # two one-thread trainings do more than one with two threads
  jobs_per_gpu: 4             # jobs that share this machine's GPU
  reread_files: false         # true: checksum every file anew, whatever its size and dates say

cluster:                      # for --profile slurm; null: the cluster's default
  partition: null
  gpu_partition: null
  account: null
  train_minutes: 240          # a training that runs out of time goes on in a new job, with half as much again
