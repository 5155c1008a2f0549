# The paper's Table 5: each image network, with and without dropout.
recipe: multi-attention
metrics: [BLEU-1, BLEU-2, BLEU-3, BLEU-4, METEOR, CIDEr]
grid:
  features: [vgg16, nasnet]
  model.dropout: [0.0, 0.5]
