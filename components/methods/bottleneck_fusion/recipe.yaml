method: bottleneck-fusion
features: bottleneck-fusion
model:
  width: 512
  heads: 8
  encoder_layers: 4
  fusion_layer: 3
  bottlenecks: 2
  late_attention: cross
  decoder_layers: 2
  word_width: 512
  dropout: 0.1
train:
  epochs: 30
  batch_captions: 64
  optimizer: adam
  learning_rate: 0.0001
decode:
  beam: 1

small:
  features: siglip-av
  model:
    width: 192
    heads: 4
    encoder_layers: 2
    fusion_layer: 1
    dropout: 0.3
    tie_words: true
    min_word_count: 3
    label_smoothing: 0.1
  train:
    epochs: 10
    optimizer: adam
    learning_rate: 0.001
    weight_decay: 0.3
    schedule: cosine
    warmup_share: 0.03
  decode:
    beam: 5
