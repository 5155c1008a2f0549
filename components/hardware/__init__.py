"""Devices, number formats and compiled kernels."""
