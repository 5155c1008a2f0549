frames: {method: ms-ssim, count: 8}
streams:
  image: {network: timm/resnet18.a1_in1k}
