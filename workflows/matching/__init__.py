"""Stored frames and embedded texts, brought together for `search`, `check` and `--match`."""
