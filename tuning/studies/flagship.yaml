# flagship: each part left out in turn, and self-critical training added, by cross-validation.
recipe: flagship
folds: 3
grid:
  parts:
    all: {}
    no guidance: {model.guidance: false}
    no dropout of features: {model.feature_dropout: 0, model.step_dropout: 0}
    with self-critical: {train.self_critical_epochs: 1}
    no neighbours' vote: {decode.neighbour_share: 0}
    no samples' vote: {decode.neighbour_share: 1}
    no novelty penalty: {decode.novelty_penalty: 0}
    64 samples: {decode.samples: 64}
    beam 5: {decode.samples: 0, decode.beam: 5}
