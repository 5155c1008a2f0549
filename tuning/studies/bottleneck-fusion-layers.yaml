# The paper's Figure 5: the number of bottleneck tokens, and the first layer that has them.
recipe: bottleneck-fusion
settings:
  model.encoder_layers: 4
grid:
  model.bottlenecks: [0, 1, 2, 4, 8]
  model.fusion_layer: [1, 2, 3, 4]
