method: stacked-lstm
features: nasnet-28
model:
  width: 512
  layers: 2
  word_width: 100
  dropout: 0.5
  cross_entropy_share: 0.1
  squared_error: words
train:
  epochs: 600
  batch_captions: 128
  optimizer: adam
  learning_rate: 0.001
decode:
  beam: 1

small:
  features: siglip
  model:
    width: 256
    dropout: 0.35
    residual: true
    tie_words: true
    min_word_count: 3
    label_smoothing: 0.1
  train:
    epochs: 12
    batch_captions: 64
    optimizer: adam
    learning_rate: 0.003
    weight_decay: 0.3
    schedule: cosine
    warmup_share: 0.03
  decode:
    beam: 5
