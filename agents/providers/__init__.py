"""Providers. A dialect shapes requests and reads replies, with no SDK; `transport` sends them."""

from agents.providers.anthropic import Anthropic
from agents.providers.dialect import Dialect
from agents.providers.openai import OpenAI

DIALECTS: dict[str, Dialect] = {"anthropic": Anthropic(), "openai": OpenAI()}
MODEL_CALLS_VERSION = 1
