# The stacked-lstm paper's second image network.
frames: {method: uniform, count: 28}
streams:
  image: {network: timm/inception_v3.tv_in1k}
