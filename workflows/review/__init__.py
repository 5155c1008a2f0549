"""Scoring a split, and the gallery of its captions."""
