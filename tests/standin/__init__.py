"""A strict stand-in for the Anthropic and OpenAI APIs on loopback, with injected faults and latency."""

from .billing import Usage
from .exchange import Reply, Request
from .faults import FAULTS, KNOWN
from .server import StandIn

__all__ = ["FAULTS", "KNOWN", "Reply", "Request", "StandIn", "Usage"]
