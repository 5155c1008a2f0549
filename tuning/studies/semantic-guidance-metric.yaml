# semantic-guidance: the weight of the metric loss, which the paper does not state.
recipe: semantic-guidance
grid:
  model.metric_weight: [0, 0.1, 0.3, 1, 3]
