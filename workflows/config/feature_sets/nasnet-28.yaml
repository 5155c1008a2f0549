# The stacked-lstm paper's best image network.
frames: {method: uniform, count: 28}
streams:
  image: {network: timm/nasnetalarge.tf_in1k}
