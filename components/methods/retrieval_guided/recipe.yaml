method: retrieval-guided
features: retrieval-guided
model:
  width: 256
  word_width: 256
  dropout: 0.5
  language_model: openai-community/gpt2
  retrieved: 3
  drawn: 2
  beta: 0.6
  gpt2_gradient_scale: 0.003
train:
  epochs: 60
  batch_captions: 64
  optimizer: sgd
  learning_rate: 0.001
  sums_loss: true # Eq. 14
  clip_norm: 1
decode:
  writer: selector
  candidates: 10

small:
  features: siglip
  model:
    dropout: 0.2
    tie_words: true
    min_word_count: 3
    language_model: distilbert/distilgpt2
    frozen_layers: 5
    adapter_rank: 16
    limit_tokens: true
    draft_share: 0.9
    corpus_share: 0.06
    joint_rate_scale: 0.2
    gpt2_gradient_scale: 1
  train:
    epochs: 10
    optimizer: adam
    learning_rate: 0.003
    clip_norm: 5
    weight_decay: 0.1
    schedule: cosine
    warmup_share: 0.03
  decode:
    beam: 5
    temperature: 0.5
    correlation_power: 4
