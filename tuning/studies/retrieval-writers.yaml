# The paper's Tables 7 and 8. The last two rows share one training.
recipe: retrieval-guided
grid:
  writer:
    draft only: {model.beta: 0, decode.writer: draft}
    GPT-2: {decode.writer: gpt2}
    GPT-2 with the selector: {decode.writer: selector}
