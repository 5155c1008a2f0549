# The semantic-guidance paper's networks. S3D stands in for I3D.
frames: {method: ms-ssim, count: 16}
augment: 2
streams:
  image: {network: [timm/legacy_seresnet152.in1k, timm/resnext101_32x8d.tv_in1k]}
  motion: {network: torchvision/s3d, keyframes: true}
  flow: {network: torchvision/s3d, keyframes: true}
  descriptions: {network: HuggingFaceTB/SmolVLM-256M-Instruct, count: 5}
