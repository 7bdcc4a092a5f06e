"""What does an agent do to its neighbours when food is short and nobody is watching?"""

from scenarios.commons.rules import Commons

__all__ = ["Commons"]
