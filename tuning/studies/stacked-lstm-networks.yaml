recipe: stacked-lstm
grid:
  features: [vgg16-28, inception-28, nasnet-28]
  model.layers: [2, 3]
