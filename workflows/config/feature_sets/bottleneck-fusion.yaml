# The bottleneck-fusion paper's streams. S3D stands in for I3D, and AST for VGGish.
streams:
  motion: {network: torchvision/s3d, count: 32, seconds: 1}
  audio: {network: MIT/ast-finetuned-audioset-10-10-0.4593}
