# Every recipe, on the same features.
features: siglip
grid:
  recipe: [flagship, multi-attention, stacked-lstm, semantic-guidance, bottleneck-fusion, retrieval-guided]
