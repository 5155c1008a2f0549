frames: {method: ms-ssim, count: 8}
streams:
  image: {network: facebook/dinov2-small}
