"""The layer for sweeps and their tables, between the workflows and the infrastructure."""
