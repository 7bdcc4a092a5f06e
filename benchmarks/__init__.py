"""Measurements behind the figures in the docs.

`python -m benchmarks` runs those of speed, each a module with `rows(folder)`. Those of quality (`dilemma`,
`negotiators`, `tactics`) run alone: `python -m benchmarks.NAME`.
"""
