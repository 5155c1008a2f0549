# The paper's Table 4.
recipe: multi-attention
metrics: [BLEU-1, BLEU-2, BLEU-3, BLEU-4, METEOR, CIDEr]
grid:
  model.dropout: [0.0, 0.2, 0.35, 0.5]
