# The paper's Table 4 on MSVD. Copies of MSVD without sound have nothing to fuse.
recipe: bottleneck-fusion
grid:
  model.late_attention: [self, cross]
  model.bottlenecks: [0, 2]
published:
  dataset: MSVD
  test_clips: 670
  rows:
    - {model.late_attention: self, model.bottlenecks: 0, BLEU-4: 51.1, METEOR: 34.2, ROUGE-L: 69.4, CIDEr: 83.6}
    - {model.late_attention: self, model.bottlenecks: 2, BLEU-4: 52.3, METEOR: 34.6, ROUGE-L: 70.8, CIDEr: 84.3}
    - {model.late_attention: cross, model.bottlenecks: 0, BLEU-4: 53.4, METEOR: 35.2, ROUGE-L: 72.1, CIDEr: 89.6}
    - {model.late_attention: cross, model.bottlenecks: 2, BLEU-4: 54.6, METEOR: 36.7, ROUGE-L: 73.6, CIDEr: 90.4}
