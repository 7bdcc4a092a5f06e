"""Static HTML: pages that paint a run's readouts, and work from disk with no network."""
