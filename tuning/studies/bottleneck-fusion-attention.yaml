recipe: bottleneck-fusion
grid:
  model.late_attention: [self, cross]
  model.bottlenecks: [0, 2]
