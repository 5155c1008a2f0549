recipe: retrieval-guided
grid:
  train.learning_rate: [0.0001, 0.001, 0.005]
