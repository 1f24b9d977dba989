"""The gate for a user's own async code."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from json import dumps
from typing import Any, Self
from urllib.parse import urlencode

from mannerly.client.gateway import Gateway
from mannerly.errors import NotFetched, UsageError
from mannerly.gate.request import Call, as_decoded
from mannerly.parse.view import PageView
from mannerly.store.opening import Place

__all__ = ["Client", "Response"]


@dataclass(frozen=True, eq=False)
class Response(PageView):
    """A page, as the functions for links and rows see one. `url` is where the redirects ended."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def raise_for_status(self) -> Self:
        if not self.ok:
            raise NotFetched(Call(self.url).shown_url, f"HTTP {self.status}")
        return self


class Client:
    """Sends requests under robots.txt and the store's budgets, with retries and an audit line for each.

    The arguments are a job's keys: `contact`, `rate`, `quota`, `timeout` and so on. `headers`, `params` and
    `permission` hold at `origin` alone.
    """

    def __init__(self, origin: str | None = None, *, store: Place | None = None, **keys: Any) -> None:
        self._gateway = Gateway(origin, store, keys)

    async def request(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        data: bytes | str | Mapping[str, Any] | None = None,
        json: Any = None,
        follow_redirects: bool = True,
    ) -> Response:
        """Wait for its turn and send it. Any status is returned; a refusal raises one of `NotFetched`."""
        body, describing = _body(data, json)
        own = self._gateway.own_headers((name, str(value)) for name, value in (headers or {}).items())
        if any(name.lower() == "content-type" for name in own):
            describing = {}
        call = Call(_with_params(url, params), method.upper(), describing | own, body).checked()
        while True:
            response = await self._gateway.ask_async(call)
            if not (follow_redirects and (onward := call.after(response))):
                now = datetime.now(UTC)
                return Response(
                    call.url, response.status or 0, as_decoded(call, response), response.body, now
                )
            call = onward

    async def get(self, url: str, **options: Any) -> Response:
        return await self.request("GET", url, **options)

    async def post(self, url: str, **options: Any) -> Response:
        return await self.request("POST", url, **options)

    async def aclose(self) -> None:
        """Let what is in flight finish, and fail the requests that still wait."""
        await asyncio.to_thread(self._gateway.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _with_params(url: str, params: Mapping[str, Any] | None) -> str:
    address = str(url).partition("#")[0]
    query = _form(params or {})
    return f"{address}{'&' if '?' in address else '?'}{query}" if query else address


def _body(data: bytes | str | Mapping[str, Any] | None, json: Any) -> tuple[bytes | None, dict[str, str]]:
    if json is not None:
        if data is not None:
            raise UsageError("A request has one body. Give data or json, not both.")
        return dumps(json, allow_nan=False).encode(), {"Content-Type": "application/json"}
    if isinstance(data, Mapping):
        return _form(data).encode(), {"Content-Type": "application/x-www-form-urlencoded"}
    if not isinstance(data, bytes | str | None):
        raise UsageError(f"data must be bytes, text or a dict of form fields, not {type(data).__name__}.")
    return data.encode() if isinstance(data, str) else data, {}


def _form(fields: Mapping[str, Any]) -> str:
    return urlencode({name: value for name, value in fields.items() if value is not None}, doseq=True)
