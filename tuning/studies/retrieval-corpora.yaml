# Trained on each corpus, and tested on each. They are folders of text in the current folder.
recipe: retrieval-guided
grid:
  model.corpus.files: [wikipedia, brown]
  decode.corpus: [wikipedia, brown]
