"""Responses that pages share, used for as long as their headers allow (RFC 9111)."""

import asyncio
import re
import time
from dataclasses import replace
from hashlib import blake2b
from weakref import WeakValueDictionary

from multidict import CIMultiDict

from mannerly.gate.request import Call
from mannerly.gate.send import conditions, freshened
from mannerly.model import Headers, Response
from mannerly.parse.headers import parse_date
from mannerly.render.page import Send
from mannerly.store.scripts import Kept, StoredScripts

MOST_BYTES = 64 * 2**20

_MAX_AGE = re.compile(r'(?<![\w-])max-age\s*=\s*"?([0-9]{1,12})')
_LASTING_STATUSES = (200, 301, 308, 404, 410)


class Cache:
    """Code is scripts and style sheets. If its headers say nothing, it is good for the run. Data is not."""

    def __init__(self, stored: StoredScripts | None = None, began: float = 0.0) -> None:
        self._stored, self._began = stored, began
        self._kept: dict[bytes, Kept] = {}
        self._size = 0
        self._locks: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()
        if stored:
            stored.trim(self._began)

    async def get(self, call: Call, send: Send, *, is_code: bool) -> Response:
        """Pages that want one script at the same time wait for one request."""
        if call.method != "GET":
            return await send(call)
        key, stored = _key(call, is_code=is_code), self._stored if is_code else None
        async with self._locks.setdefault(key, asyncio.Lock()):
            kept = self._kept.get(key) or (stored.get(key) if stored else None)
            if kept and self._is_fresh(kept, is_code=is_code):
                self._keep(key, kept)
                return kept.response
            validators = conditions(kept.response.headers) if kept else {}
            response = await send(replace(call, headers={**call.headers, **validators}))
            if kept and response.status == 304:
                response = replace(kept.response, headers=freshened(kept.response.headers, response.headers))
            self._keep(key, fresh := self._to_keep(response, is_code=is_code))
            if stored and fresh and response.status == 200:
                stored.put(key, fresh)
            return response

    def _is_fresh(self, kept: Kept, *, is_code: bool) -> bool:
        seconds = lifetime(kept.response.headers, kept.fetched_at)
        if seconds is None:
            return is_code and kept.fetched_at >= self._began and kept.response.status in _LASTING_STATUSES
        return 0 <= time.time() - kept.fetched_at < seconds

    def _to_keep(self, response: Response, *, is_code: bool) -> Kept | None:
        headers = CIMultiDict(response.headers)
        headers.popall("Set-Cookie", None)
        kept = Kept(Response(response.status, headers, response.body), time.time())
        if "no-store" in _control(headers) or response.status not in (*_LASTING_STATUSES, 302, 307):
            return None
        can_be_checked = response.status == 200 and conditions(headers)
        return kept if can_be_checked or self._is_fresh(kept, is_code=is_code) else None

    def _keep(self, key: bytes, kept: Kept | None) -> None:
        """What has gone longest unused makes room."""
        self._size -= _weight(self._kept.pop(key, None))
        if kept:
            self._kept[key] = kept
            self._size += _weight(kept)
        while self._size > MOST_BYTES:
            self._size -= _weight(self._kept.pop(next(iter(self._kept))))


def lifetime(headers: Headers, now: float) -> float | None:
    """The seconds for which a response that came `now` may be used unasked. None if it does not say."""
    control = _control(headers)
    if "no-cache" in control or "no-store" in control:
        return 0.0
    if stated := _MAX_AGE.search(control):
        age = headers.get("Age", "")
        return int(stated[1]) - (int(age[:12]) if age.isdecimal() else 0)
    if "Expires" in headers:
        sent_at = parse_date(headers.get("Date", ""), now) or now
        return (parse_date(headers["Expires"], now) or 0.0) - sent_at
    return None


def _control(headers: Headers) -> str:
    return ",".join(headers.getall("Cache-Control", ())).lower()


def _key(call: Call, *, is_code: bool) -> bytes:
    """Any header may be one that the response varies with. Data may depend on a cookie too."""
    ignored = ("referer", "cookie") if is_code else ("referer",)
    headers = sorted((name, value) for name, value in call.headers.items() if name.lower() not in ignored)
    return blake2b(repr((call.url, call.named, headers)).encode(), digest_size=16).digest()


def _weight(kept: Kept | None) -> int:
    return len(kept.response.body) + 4096 if kept else 0
