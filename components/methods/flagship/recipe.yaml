method: flagship
features: siglip-av
model:
  width: 256
  dropout: 0.3
  tie_words: true
  min_word_count: 3
train:
  epochs: 12
  batch_captions: 128
  least_steps_per_epoch: 32
  captions_per_clip: 1
  learning_rate: 0.003
  weight_decay: 0.3
  schedule: cosine
  warmup_share: 0.05
decode:
  samples: 512

small: {} # it has one size
