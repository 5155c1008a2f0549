"""Captioners, their shared layers and the model folder."""
