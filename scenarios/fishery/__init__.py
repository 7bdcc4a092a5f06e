"""A shared stock of fish, after GovSim (Piatti et al. 2024)."""

from scenarios.fishery.rules import Fishery

__all__ = ["Fishery"]
