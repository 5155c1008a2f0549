"""Choosing the frames that stand for a clip."""
