"""Corpora of sentences, and finding the nearest ones."""
