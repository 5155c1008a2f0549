# The multi-attention paper's second image network.
frames: {method: uniform, count: 30}
streams:
  image: {network: timm/nasnetalarge.tf_in1k}
