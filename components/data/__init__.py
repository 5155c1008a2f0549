"""Clips, features and batches: what the folders above this one pass to each other."""
