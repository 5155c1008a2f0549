# retrieval-guided: the weight of the second stage's loss.
recipe: retrieval-guided
grid:
  model.beta: [0.2, 0.4, 0.6, 0.8, 1.0]
