# The paper's Table 1.
recipe: multi-attention
metrics: [BLEU-1, BLEU-2, BLEU-3, BLEU-4, METEOR, CIDEr]
grid:
  model.variant: [base, base-batch-norm, stacked, multi-layer]
