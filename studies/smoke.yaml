# The whole chain in about a minute, on synthetic data and with no download. Its scores mean nothing.
corpus_definitions:
  synthetic:
    synthetic: {cue: picture, pictures: 200}
    translator: neutralise

seeds: [1]
split: {valid: 20, test: 40}
features: {backbone: test_resnet, pretrained: false, image_size: 64}
model: {encoder_layers: 1, decoder_layers: 1, heads: 2, width: 32, feed_forward: 64, dropout: 0.1}
training: {batch_tokens: 256, learning_rate: 0.01, warmup_updates: 10, max_epochs: 6, average_last: 2}
search: {beam: 2, max_length: 16}
wrong_images: {draws: 2}
