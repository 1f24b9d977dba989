"""The gate for requests, httpx and Scrapy. Each adapter loads on first use, and needs only its library."""

from typing import TYPE_CHECKING

from mannerly.extras import needs

if TYPE_CHECKING:
    from mannerly.adapters.for_httpx import HttpxTransport
    from mannerly.adapters.for_requests import RequestsAdapter
    from mannerly.adapters.for_scrapy import ScrapyAddon

__all__ = ["HttpxTransport", "RequestsAdapter", "ScrapyAddon"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "RequestsAdapter":
            with needs("requests", name):
                from mannerly.adapters.for_requests import RequestsAdapter
            return RequestsAdapter
        if name == "HttpxTransport":
            with needs("httpx", name):
                from mannerly.adapters.for_httpx import HttpxTransport
            return HttpxTransport
        if name == "ScrapyAddon":
            with needs("scrapy", name):
                from mannerly.adapters.for_scrapy import ScrapyAddon
            return ScrapyAddon
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
