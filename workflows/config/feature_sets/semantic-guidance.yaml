# The semantic-guidance paper's networks. S3D stands in for I3D.
frames: {method: ms-ssim, count: 16}
streams:
  image: {network: [timm/legacy_seresnet152.in1k, timm/resnext101_32x8d.tv_in1k]}
  motion: {network: torchvision/s3d, count: 8, seconds: 1}
  flow: {network: torchvision/s3d, count: 8, seconds: 1}
  descriptions: {network: HuggingFaceTB/SmolVLM-256M-Instruct, count: 5}
