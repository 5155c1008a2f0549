recipe: semantic-guidance
grid:
  model.encoder: [lstm, transformer]
  model.metric_weight: [0, 1]
