# The features, the epochs and the decoding are chosen to suit the dataset: see defaults.py.
method: vlm
train:
  batch_clips: 4
  batch_captions: 128
  captions_per_clip: 32
  max_words: 400
  learning_rate: 0.0004
  schedule: cosine
  warmup_share: 0.05
  clip_norm: 1.0
  average_share: 0.0
  validates: false

small:
  model: {network: HuggingFaceTB/SmolVLM2-256M-Video-Instruct}
