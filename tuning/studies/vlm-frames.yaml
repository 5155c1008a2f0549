recipe: vlm
grid:
  shown:
    the middle one: {frames.count: 1}
    3 even, together: {frames.count: 3, model.frames_apart: false}
    3 even, apart: {frames.count: 3, model.frames_apart: true}
    3 keyframes, apart: {frames.method: ms-ssim, frames.count: 3, model.frames_apart: true}
