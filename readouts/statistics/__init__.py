"""Levels, paired contrasts, their intervals and their failure bounds, for every scenario."""
