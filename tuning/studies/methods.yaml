# Every recipe beside two baselines, on the same features and folds, under each way of decoding.
features: siglip
folds: 3
settings:
  model.neighbours: 4096 # which lets the two decodings share one training
  train.validates: false # so that a held-out fold has no say in which epoch is kept
grid:
  recipe:
    flagship: {recipe: flagship}
    multi-attention: {recipe: multi-attention}
    stacked-lstm: {recipe: stacked-lstm}
    semantic-guidance: {recipe: semantic-guidance}
    bottleneck-fusion: {recipe: bottleneck-fusion}
    retrieval-guided: {recipe: retrieval-guided, decode.writer: gpt2}
    plain Transformer: {recipe: bottleneck-fusion, model.encoder_layers: 0}
    neighbours: {recipe: neighbours}
  decoding:
    beam: {decode.beam: 5, decode.samples: 0}
    consensus: {decode.samples: 128}
