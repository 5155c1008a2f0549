# The paper's Tables 2 and 4. Only the best model's figures were available to us.
recipe: stacked-lstm
metrics: [BLEU-1, BLEU-2, BLEU-3, BLEU-4, METEOR, ROUGE-L, CIDEr]
grid:
  features: [vgg16-28, inception-28, nasnet-28]
  model.layers: [2, 3]
published:
  dataset: MSVD
  test_clips: 670
  rows:
    - {features: nasnet-28, model.layers: 2, BLEU-4: 43.7, METEOR: 32.3, CIDEr: 70.7}
