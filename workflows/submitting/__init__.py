"""Preparing a command for a cluster."""
