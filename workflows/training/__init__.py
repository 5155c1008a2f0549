"""Training a model and assessing it, for `train` and for a sweep's trial alike."""
