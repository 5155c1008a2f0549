# The paper's Table 4 on MSR-VTT. The ROUGE-L of 69.4 is as it is printed.
recipe: bottleneck-fusion
grid:
  model.late_attention: [self, cross]
  model.bottlenecks: [0, 2]
published:
  dataset: MSR-VTT
  test_clips: 2990
  rows:
    - {model.late_attention: self, model.bottlenecks: 0, BLEU-4: 38.2, METEOR: 26.2, ROUGE-L: 58.2, CIDEr: 43.6}
    - {model.late_attention: self, model.bottlenecks: 2, BLEU-4: 42.1, METEOR: 28.6, ROUGE-L: 69.4, CIDEr: 44.3}
    - {model.late_attention: cross, model.bottlenecks: 0, BLEU-4: 43.4, METEOR: 29.2, ROUGE-L: 62.1, CIDEr: 49.6}
    - {model.late_attention: cross, model.bottlenecks: 2, BLEU-4: 43.8, METEOR: 29.6, ROUGE-L: 63.2, CIDEr: 52.5}
