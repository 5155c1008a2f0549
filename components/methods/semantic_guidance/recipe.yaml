method: semantic-guidance
features: semantic-guidance
model:
  width: 1024
  encoder: transformer
  activation: gelu
  heads: 16
  encoder_layers: 12
  decoder_layers: 2
  word_width: 300
  dropout: 0.5
  cross_entropy_weight: 1.1
  metric_weight: 1.0
  metric_width: 1024
  init_range: 0.08
train:
  epochs: 30
  batch_captions: 64
  cut_words: 20
  optimizer: adam
  learning_rate: 0.0001
  schedule: cosine
decode:
  beam: 5
  max_words: 20

small:
  features: siglip
  model:
    width: 256
    heads: 4
    encoder_layers: 1
    dropout: 0.35
    residual: true
    tie_words: true
    metric_width: 64
    init_range: 0
    min_word_count: 3
    label_smoothing: 0.1
  train:
    epochs: 10
    optimizer: adam
    learning_rate: 0.003
    weight_decay: 0.3
    schedule: cosine
    warmup_share: 0.03
