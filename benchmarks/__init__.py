"""Measurements of speed and robustness, run by hand: `python -m benchmarks.NAME`."""
