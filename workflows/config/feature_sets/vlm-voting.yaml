# The image stream finds similar training clips, which vote on the captions.
frames: {method: uniform, count: 1}
streams:
  tokens: {network: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
  image: {network: google/siglip-base-patch16-224, count: 8}
