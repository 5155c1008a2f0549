method: multi-attention
features: vgg16
model:
  variant: multi-layer
  encoder_width: 1024
  attention_width: 1024
  word_width: 256
  dropout: 0
train:
  epochs: 50
  batch_captions: 64
  min_words: 3
  max_words: 30
  optimizer: adadelta
  learning_rate: 1.0
decode:
  beam: 1

small:
  features: siglip
  model:
    encoder_width: 128
    attention_width: 128
    dropout: 0.35
    residual: true
    tie_words: true
    min_word_count: 3
    label_smoothing: 0.1
  train:
    epochs: 10
    min_words: 1
    optimizer: adam
    learning_rate: 0.003
    weight_decay: 0.3
    schedule: cosine
    warmup_share: 0.03
  decode:
    beam: 5
