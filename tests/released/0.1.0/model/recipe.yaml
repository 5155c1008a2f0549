method: multi-attention
features: published
seed: 0
model:
  min_word_count: 1
  label_smoothing: 0.0
  variant: multi-layer
  encoder_width: 6
  attention_width: 4
  word_width: 6
  dropout: 0.0
  residual: false
  tie_words: false
train:
  epochs: 200
  max_steps: null
  batch_captions: 64
  captions_per_clip: 4
  min_words: 1
  max_words: 30
  optimizer: adam
  learning_rate: 0.02
  weight_decay: 0.0
  schedule: constant
  warmup_share: 0.0
  clip_norm: 5.0
  average_share: 0.1
  precision: auto
  workers: 1
  engine: torch
  zero_stage: 0
decode:
  beam: 1
  max_words: 30
  length_penalty: 1.0
