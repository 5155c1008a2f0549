recipe: stacked-lstm
grid:
  loss:
    single: {model.cross_entropy_share: 1}
    hybrid: {model.squared_error: words}
    hybrid with the video: {model.squared_error: video}
