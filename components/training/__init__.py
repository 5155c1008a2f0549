"""The one training loop, with its batches, engines and checkpoints."""
