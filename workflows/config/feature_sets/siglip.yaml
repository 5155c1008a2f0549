frames: {method: ms-ssim, count: 8}
streams:
  image: {network: google/siglip-base-patch16-224}
