"""Whoever occupies a seat. `Bot` and `Agent` are the classes to derive your own from."""

from agents.bots.base import Bot
from agents.own.agent import Agent, NoReply, Turn

__all__ = ["Agent", "Bot", "NoReply", "Turn"]
