recipe: vlm
grid:
  model.rank: [4, 16, 64]
