"""A strict stand-in for the Anthropic and OpenAI APIs on loopback, with injected faults and latency."""

from .exchange import Reply, Request
from .faults import FAULTS
from .server import StandIn

__all__ = ["FAULTS", "Reply", "Request", "StandIn"]
