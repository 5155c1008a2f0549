# The paper's Tables 8 to 10 on MSVD. Only the whole model's figures were available to us.
recipe: semantic-guidance
grid:
  model.encoder: [lstm, transformer]
  model.metric_weight: [0, 1]
published:
  dataset: MSVD
  test_clips: 670
  rows:
    - {model.encoder: transformer, model.metric_weight: 1, BLEU-4: 55.3, METEOR: 36.1, ROUGE-L: 74.2, CIDEr: 98.4}
