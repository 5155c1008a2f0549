# The paper's Table 2 and Figure 3: size and training time, with and without audio.
features: bottleneck-fusion
metrics: [parameters, training_seconds, BLEU-4, METEOR, ROUGE-L, CIDEr]
trials_per_gpu: 1 # so that no trial slows another
grid:
  captioner:
    BiLSTM without audio: {recipe: multi-attention, model.variant: base, streams.audio: null}
    Transformer without audio: {recipe: bottleneck-fusion, streams.audio: null}
    Transformer with audio: {recipe: bottleneck-fusion, model.bottlenecks: 0}
    bottleneck with audio: {recipe: bottleneck-fusion}
published:
  dataset: MSR-VTT
  test_clips: 2990
  rows:
    - {captioner: bottleneck with audio, BLEU-4: 43.84, METEOR: 29.62, ROUGE-L: 63.23, CIDEr: 52.54}
small:
  features: siglip-av
