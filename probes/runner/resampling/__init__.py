"""Turning moments of a finished run into the instances of a new design."""
