"""Talks in free text among delegations, with caucuses and coalitions."""

from scenarios.diplomacy import labels
from scenarios.diplomacy.rules import Diplomacy

Diplomacy.readouts = (*Diplomacy.readouts, *labels.READOUTS)

__all__ = ["Diplomacy"]
