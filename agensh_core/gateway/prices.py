"""Prices usage in US dollars, from the user's figures or the list that is bundled with genai-prices."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from agensh_core.config.schema import Group, Price
from agensh_core.events.workers import Tokens
from agensh_core.gateway.upstream import Upstream
from agensh_core.gateway.usage import Usage

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, Provider


def is_priced(group: Group) -> bool:
    return group.price is not None or _listed(group.model, group.provider.base_url) is not None


def cost_of(usage: Usage, model: str, upstream: Upstream) -> float | None:
    """None when no price is known. A model that is not listed costs what the configured one does."""
    tokens = usage.tokens
    if not tokens.total:
        return 0.0
    if upstream.price is not None:
        return _at_price(tokens, upstream.price)
    listed = _listed(model, upstream.base_url) or _listed(upstream.model, upstream.base_url)
    return None if listed is None else _as_listed(usage, *listed)


async def load_list() -> None:
    """Loading takes over half a second, which the event loop should not sit through."""
    if not _list.cache_info().currsize:
        await asyncio.to_thread(_list)


@cache
def _list() -> "DataSnapshot":
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


@lru_cache(maxsize=256)
def _listed(model: str | None, base_url: str | None) -> "tuple[Provider, ModelInfo] | None":
    """The price at this provider, or else at the model's maker."""
    if not model:
        return None
    for name, url in ((model, base_url), (model.rpartition("/")[2], None)):
        with suppress(LookupError):
            provider, info = _list().find_provider_model(name, None, None, url)
            # The list has entries without figures, which would come out as free.
            if info.get_prices(datetime.now(UTC)).input_mtok is not None:
                return provider, info
    return None


def _as_listed(usage: Usage, provider: "Provider", model: "ModelInfo") -> float:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.tokens.input,
        cache_read_tokens=usage.tokens.cached,
        cache_write_tokens=usage.tokens.cache_write,
        cache_write_1h_tokens=usage.hour_writes,
        output_tokens=usage.tokens.output,
    )
    return float(model.calc_price(counts, provider, price_context=dict(usage.terms)).total_price)


def _at_price(tokens: Tokens, price: Price) -> float:
    per_million = (
        (tokens.input - tokens.cached - tokens.cache_write) * price.input
        + tokens.cached * (price.input if price.cached is None else price.cached)
        + tokens.cache_write * (price.input if price.cache_write is None else price.cache_write)
        + tokens.output * price.output
    )
    return per_million / 1e6
