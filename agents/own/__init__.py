"""A user's own agent: a Python class that gets a model's prompts, and calls models through Moot."""
