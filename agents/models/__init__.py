"""A seat played by a model: its conversation, its memory, and how its replies become calls."""
