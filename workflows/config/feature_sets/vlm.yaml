frames: {method: uniform, count: 1}
streams:
  tokens: {network: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
