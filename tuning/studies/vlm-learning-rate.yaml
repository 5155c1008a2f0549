recipe: vlm
grid:
  train.learning_rate: [0.0001, 0.0002, 0.0004, 0.0008]
