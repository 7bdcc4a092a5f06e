"""The steps from a design's tables to its resolved cells."""
