recipe: multi-attention
grid:
  features: [vgg16, nasnet]
  model.variant: [base, base-batch-norm, stacked, multi-layer]
