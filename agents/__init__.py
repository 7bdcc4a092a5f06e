"""Whoever occupies a seat. `Bot` is the class to derive your own from."""

from agents.bots.base import Bot

__all__ = ["Bot"]
