# The stacked-lstm paper's first image network.
frames: {method: uniform, count: 28}
streams:
  image: {network: timm/vgg16.tv_in1k}
