"""Everything computed from a stored run."""

from readouts.run import Run

__all__ = ["Run"]
