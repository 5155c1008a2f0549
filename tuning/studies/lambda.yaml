# stacked-lstm: the share of cross-entropy in the loss.
recipe: stacked-lstm
grid:
  model.cross_entropy_share: [0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
