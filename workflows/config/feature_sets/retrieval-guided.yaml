# The retrieval-guided paper's networks. S3D stands in for ECO.
frames: {method: uniform, count: 16}
streams:
  image: {network: timm/resnext101_32x8d.tv_in1k}
  motion: {network: torchvision/s3d}
  objects: {network: torchvision/fasterrcnn_resnet50_fpn_v2}
