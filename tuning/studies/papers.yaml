# The five papers' recipes as they are, each with its own features and decoding.
grid:
  recipe: [multi-attention, stacked-lstm, semantic-guidance, bottleneck-fusion, retrieval-guided]
