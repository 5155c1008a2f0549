"""Extracting features, and reading clips back from the store."""
