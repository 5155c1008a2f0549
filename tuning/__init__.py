"""Sweeps and their tables. The function to tune is handed in."""
