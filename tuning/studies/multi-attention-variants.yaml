recipe: multi-attention
grid:
  model.variant: [base, base-batch-norm, stacked, multi-layer]
