# bottleneck-fusion: the number of bottleneck tokens. With none, the streams attend to each other.
recipe: bottleneck-fusion
grid:
  model.bottlenecks: [0, 1, 2, 4, 8]
