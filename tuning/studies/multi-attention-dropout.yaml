recipe: multi-attention
grid:
  model.dropout: [0.0, 0.2, 0.35, 0.5]
