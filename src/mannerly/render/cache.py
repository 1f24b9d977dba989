"""Responses that pages share, kept as long as their headers allow (RFC 9111)."""

import asyncio
import re
import time
from collections.abc import Hashable
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from multidict import CIMultiDict

from mannerly.gate.request import Call
from mannerly.gate.send import conditions, freshened
from mannerly.model import Headers, Response
from mannerly.parse.headers import parse_date
from mannerly.render.page import Send

MOST_BYTES = 64 * 2**20
UNSTATED_LIFETIME = 3600.0
"""Seconds, for a script or a style sheet whose headers say nothing. Data is then asked for each time."""

_MAX_AGE = re.compile(r'(?<![\w-])max-age\s*=\s*"?([0-9]{1,12})')
_OF_ONE_PAGE = ("referer", "cookie")


def lifetime(headers: Headers, now: float) -> float | None:
    """The seconds for which a response that came `now` may be used unasked. None if it does not say."""
    control = ",".join(headers.getall("Cache-Control", ())).lower()
    if "no-cache" in control or "no-store" in control:
        return 0.0
    if stated := _MAX_AGE.search(control):
        age = headers.get("Age", "")
        return int(stated[1]) - (int(age[:12]) if age.isdecimal() else 0)
    if "Expires" in headers:
        return (parse_date(headers["Expires"], now) or 0.0) - (
            parse_date(headers.get("Date", ""), now) or now
        )
    return None


@dataclass(frozen=True, slots=True)
class Kept:
    response: Response
    fresh_until: float


class Cache:
    def __init__(self) -> None:
        self._kept: dict[Hashable, Kept] = {}
        self._size = 0
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def get(self, call: Call, send: Send, *, is_code: bool) -> Response:
        """Pages that want one script at the same time wait for one request."""
        if call.method != "GET":
            return await send(call)
        key = _key(call, is_code=is_code)
        async with self._locks.setdefault(key, asyncio.Lock()):
            kept = self._kept.get(key)
            if kept and time.time() < kept.fresh_until:
                self._keep(key, kept)
                return kept.response
            validators = conditions(kept.response.headers) if kept else {}
            response = await send(replace(call, headers={**call.headers, **validators}))
            if kept and response.status == 304:
                response = replace(kept.response, headers=freshened(kept.response.headers, response.headers))
            self._keep(key, _to_keep(response, is_code=is_code))
            return response

    def _keep(self, key: Hashable, kept: Kept | None) -> None:
        """What has gone longest unused makes room."""
        self._size -= _weight(self._kept.pop(key, None))
        if kept:
            self._kept[key] = kept
            self._size += _weight(kept)
        while self._size > MOST_BYTES:
            self._size -= _weight(self._kept.pop(next(iter(self._kept))))


def _key(call: Call, *, is_code: bool) -> Hashable:
    """Any header may be one that the response varies with. Data may depend on a cookie too."""
    ignored = _OF_ONE_PAGE if is_code else ("referer",)
    headers = sorted((name, value) for name, value in call.headers.items() if name.lower() not in ignored)
    return call.url, call.named, *headers


def _to_keep(response: Response, *, is_code: bool) -> Kept | None:
    now, headers = time.time(), CIMultiDict(response.headers)
    if "no-store" in ",".join(headers.getall("Cache-Control", ())).lower():
        return None
    if (seconds := lifetime(headers, now)) is None:
        seconds = UNSTATED_LIFETIME if is_code and response.status in (200, 301, 308, 404, 410) else 0.0
    if (response.status or 0) not in (200, 301, 302, 307, 308, 404, 410):
        return None
    if seconds <= 0 and not (response.status == 200 and conditions(headers)):
        return None
    headers.popall("Set-Cookie", None)
    return Kept(Response(response.status, headers, response.body), now + seconds)


def _weight(kept: Kept | None) -> int:
    return len(kept.response.body) + 4096 if kept else 0
