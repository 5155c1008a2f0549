"""Timings beside peers, each a ratio from one run. See docs/benchmarks.md."""
