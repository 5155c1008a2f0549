recipe: stacked-lstm
metrics: [BLEU-1, BLEU-2, BLEU-3, BLEU-4, METEOR, ROUGE-L, CIDEr]
grid:
  features: [vgg16-28, inception-28, nasnet-28]
  model.layers: [2, 3]
