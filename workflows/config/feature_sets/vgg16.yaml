# The multi-attention paper's first image network.
frames: {method: uniform, count: 30}
streams:
  image: {network: timm/vgg16.tv_in1k}
