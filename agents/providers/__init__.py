"""Providers. A dialect shapes requests and reads replies, with no SDK; `transport` sends them."""

from agents.config import Model
from agents.providers.anthropic import Anthropic
from agents.providers.dialect import Dialect
from agents.providers.first_release import FirstAnthropic, FirstOpenAI
from agents.providers.openai import OpenAI
from agents.providers.responses import Responses

MODEL_CALLS_VERSION = 2  # raised whenever the same views could give other requests, or the same replies other events


def dialect_for(model: Model, version: int = MODEL_CALLS_VERSION) -> Dialect:
    if model.api == "responses":
        return Responses()
    if model.provider == "anthropic":
        return Anthropic() if version > 1 else FirstAnthropic()
    return OpenAI() if version > 1 else FirstOpenAI()
