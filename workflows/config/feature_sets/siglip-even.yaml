frames: {method: uniform, count: 8}
streams:
  image: {network: google/siglip-base-patch16-224}
