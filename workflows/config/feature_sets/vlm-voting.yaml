# The captions of three frames vote together. Learning takes only one.
frames: {method: uniform, count: 3}
training_frames: {method: uniform, count: 1}
streams:
  tokens: {network: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
