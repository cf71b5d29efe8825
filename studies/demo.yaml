# Synthetic pictures and captions whose truth is known. It shows the workflow, and says nothing of real data.
corpus_definitions:
  synthetic_picture:
    synthetic: {cue: picture, pictures: 1700}
    translator: neutralise
  synthetic_text:
    synthetic: {cue: text, pictures: 1700}
    translator: neutralise

# With features at their own length, these small models would need many more epochs to learn to copy the source.
system_definitions:
  concat: {unit_features: true}
  concat_wd: {unit_features: true}

seeds: [1, 2]
split: {valid: 100, test: 600}
features: {backbone: resnet18.a1_in1k, image_size: 96, grid_size: 2}
model: {encoder_layers: 1, decoder_layers: 1, width: 48, feed_forward: 96, dropout: 0.0}
training: {batch_tokens: 400, learning_rate: 0.005, warmup_updates: 60, max_epochs: 12, average_last: 3}
search: {beam: 2, max_length: 20}
wrong_images: {draws: 3}
