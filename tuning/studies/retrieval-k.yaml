# retrieval-guided: the number of sentences retrieved.
recipe: retrieval-guided
grid:
  model.retrieved: [1, 2, 3, 4, 5]
