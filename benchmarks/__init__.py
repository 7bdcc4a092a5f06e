"""Measurements behind the figures in the docs. Each module runs alone: `python -m benchmarks.NAME`."""
