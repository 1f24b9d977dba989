"""An add-on for Scrapy. It replaces Scrapy's HTTP client, so no middleware can go round the gate."""

import logging
from collections import Counter
from dataclasses import replace

from scrapy import Request, Spider, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError, IgnoreRequest
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import Settings
from scrapy.utils.asyncio import is_asyncio_available, run_in_thread

from mannerly.adapters import common
from mannerly.client.gateway import Gateway
from mannerly.errors import Denied, NotFetched, UsageError
from mannerly.gate.request import Call
from mannerly.model import Fault
from mannerly.parse import urls
from mannerly.text import counted

log = logging.getLogger("mannerly.scrapy")

_ERRORS = common.Errors(IgnoreRequest, DownloadFailedError, {Fault.TIMEOUT: DownloadTimeoutError})


class ScrapyAddon:
    """Put it in `ADDONS`. The setting `MANNERLY` takes what `Client` takes."""

    def update_settings(self, settings: Settings) -> None:
        keys = settings.getdict("MANNERLY")
        self._gateway = Gateway(keys.pop("origin", None), keys.pop("store", None), keys)
        self._named: set[str] = set()
        handlers = settings["DOWNLOAD_HANDLERS"]
        for scheme in ("http", "https"):
            if handlers.get(scheme) not in (None, GateHandler):
                raise UsageError(
                    f"The gate sends every request itself. Take {scheme!r} out of DOWNLOAD_HANDLERS."
                )
            handlers.set(scheme, GateHandler, "cmdline")  # so that no later add-on replaces it
        settings.set("HTTPPROXY_ENABLED", False, "cmdline")  # the gate takes the environment's proxy itself
        settings.set("RETRY_ENABLED", False, "addon")  # the gate has made its attempts already
        settings.set("USER_AGENT", self._gateway.job.user_agent, "addon")


class GateHandler(BaseDownloadHandler):
    """Scrapy makes one for each scheme."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        addon = crawler.get_addon(ScrapyAddon)
        assert addon, "only the add-on installs this handler"
        self._gateway, self._named = addon._gateway, addon._named
        self._missed: Counter[str] = Counter()
        crawler.signals.connect(self._name_hosts, signals.spider_opened)

    async def download_request(self, request: Request) -> Response:
        call = self._call(request)
        with common.also_raising(_ERRORS):
            try:
                if is_asyncio_available():
                    answer = await self._gateway.ask_async(call)
                else:
                    answer = await run_in_thread(self._gateway.ask, call)
            except NotFetched as error:
                self._note(error)
                raise
        request.meta["download_latency"] = answer.elapsed
        headers = Headers()
        for name, value in common.header_lines(call, answer):
            headers.appendlist(name, value)
        kind = responsetypes.from_args(headers=headers, url=request.url, body=answer.body)
        return kind(request.url, answer.status or 0, headers, answer.body, protocol="HTTP/1.1")

    async def close(self) -> None:
        await run_in_thread(self._gateway.close)
        if self._missed:
            requests = counted(self._missed.total(), "request")
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in self._missed.most_common())
            log.warning("The gate gave no response to %s: %s.", requests, kinds)

    def _name_hosts(self, spider: Spider) -> None:
        starts = filter(None, map(urls.resolve, getattr(spider, "start_urls", ())))
        domains = (domain.lower() for domain in getattr(spider, "allowed_domains", None) or () if domain)
        self._named.update(map(urls.site, [*map(urls.host, starts), *domains]))

    def _call(self, request: Request) -> Call:
        """Most URLs come from pages, so only a host that the spider itself names may be private."""
        meta = request.meta
        if meta.get("proxy"):
            raise UsageError(
                "The gate chooses the proxy, so a request cannot have one of its own. "
                'Give MANNERLY an "egress", like {"name": "mine", "proxy": "http://proxy.example:3128"}.'
            )
        call = common.call_of(
            self._gateway,
            request.method,
            request.url,
            [(name, value) for name, values in request.headers.items() for value in values],
            request.body or None,
            waits=[meta.get("download_timeout")],
            trail=[urls.resolve(url) or url for url in meta.get("redirect_urls", ())],
        )
        site = urls.site(urls.host(call.url))
        if meta.get("is_start_request") and not (meta.get("depth") or meta.get("redirect_urls")):
            self._named.add(site)
        return replace(call, named=site in self._named)

    def _note(self, error: NotFetched) -> None:
        """Scrapy drops an ignored request without a word."""
        kind = type(error).__name__.lower()
        self._missed[kind] += 1
        assert self.crawler.stats
        self.crawler.stats.inc_value(f"mannerly/{kind}")
        log.log(logging.INFO if isinstance(error, Denied) else logging.WARNING, "%s", error)
