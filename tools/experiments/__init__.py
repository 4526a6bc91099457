"""Experiments that `tools/reproduce.py` runs.

docs/reference/paper.md and docs/reference/network.md show the results.

Each experiment is a module with two functions. `measure(settings)` yields its numbers so far, as
often as they are worth saving, and `draw(numbers)` makes the figure from those numbers alone.
"""
