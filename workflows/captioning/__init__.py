"""From a model and raw videos to captions."""
