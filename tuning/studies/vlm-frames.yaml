recipe: vlm
grid:
  shown:
    the middle one: {frames.count: 1}
    2 even: {frames.count: 2}
    4 even: {frames.count: 4}
    up to 4 keyframes: {frames.method: ms-ssim, frames.count: 4}
