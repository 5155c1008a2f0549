# Whether 8-bit products cost quality. It is short, so that a CPU can run it at the paper's size.
recipe: stacked-lstm
settings:
  train.epochs: 6
grid:
  train.precision: [fp32, int8]
  seed: [0, 1, 2]
