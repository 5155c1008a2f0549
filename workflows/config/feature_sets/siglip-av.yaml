frames: {method: ms-ssim, count: 8}
streams:
  image: {network: google/siglip-base-patch16-224}
  motion: {network: microsoft/xclip-base-patch32}
  audio: {network: openai/whisper-base}
