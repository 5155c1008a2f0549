"""What the home keeps: features, captions, checkpoints and the record of outputs."""
