# The paper's Tables 8 to 10 on MSR-VTT. Only the whole model's figures were available to us.
recipe: semantic-guidance
grid:
  model.encoder: [lstm, transformer]
  model.metric_weight: [0, 1]
published:
  dataset: MSR-VTT
  test_clips: 2990
  rows:
    - {model.encoder: transformer, model.metric_weight: 1, BLEU-4: 42.2, METEOR: 28.9, ROUGE-L: 62.2, CIDEr: 54.3}
