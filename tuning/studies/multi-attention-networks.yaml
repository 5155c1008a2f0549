recipe: multi-attention
metrics: [BLEU-1, BLEU-2, BLEU-3, BLEU-4, METEOR, CIDEr]
grid:
  features: [vgg16, nasnet]
  model.variant: [base, base-batch-norm, stacked, multi-layer]
