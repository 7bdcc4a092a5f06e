"""What a request costs, in integer nano-dollars."""

import math
from decimal import Decimal
from functools import cache

from agents.config import Model
from agents.providers.dialect import Usage

NANO = 10**9
_CACHE_WRITE = {"anthropic": Decimal("1.25"), "openai": Decimal(1)}


def nano(dollars: float) -> int:
    return int(Decimal(str(dollars)) * NANO)


def _listed(provider: str, name: str, usage: Usage) -> int | None:
    import genai_prices  # takes a second, so only when a design gives no price

    tokens = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    try:
        return math.ceil(genai_prices.calc_price(tokens, name, provider_id=provider).total_price * NANO)
    except LookupError:
        return None


@cache
def _is_listed(provider: str, name: str) -> bool:
    return _listed(provider, name, Usage(1, 1, 0, 0)) is not None


def cost(model: Model, usage: Usage) -> int | None:
    """None when the model's price is unknown."""
    price = model.price
    if price is None:
        known = _is_listed(model.provider, model.model_name)
        return _listed(model.provider, model.model_name, usage) if known else None
    plain = Decimal(str(price.input))
    read = plain if price.cache_read is None else Decimal(str(price.cache_read))
    write = plain * _CACHE_WRITE[model.provider] if price.cache_write is None else Decimal(str(price.cache_write))
    rates = (plain, Decimal(str(price.output)), read, write)
    return math.ceil(sum(tokens * rate for tokens, rate in zip(usage, rates, strict=True)) * 1000)


def worst_case(model: Model, most_input: int, max_tokens: int) -> int | None:
    """A full reply, with all input of the dearest kind."""
    kinds = [Usage(most_input, max_tokens, 0, 0), Usage(0, max_tokens, 0, most_input)]
    if model.price and model.price.cache_read:
        kinds.append(Usage(0, max_tokens, most_input, 0))
    costs = [found for usage in kinds if (found := cost(model, usage)) is not None]
    return max(costs, default=None)
