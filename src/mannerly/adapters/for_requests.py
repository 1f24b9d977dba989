"""A transport adapter for requests."""

import io
import os
from collections.abc import Iterator, Mapping
from email.message import Message
from types import SimpleNamespace
from typing import Any

import requests
from requests.adapters import BaseAdapter, HTTPAdapter
from requests.utils import get_environ_proxies, getproxies, select_proxy  # type: ignore[attr-defined]
from urllib3 import HTTPHeaderDict, HTTPResponse, Timeout

from mannerly.adapters import common
from mannerly.client.gateway import Gateway
from mannerly.errors import UsageError
from mannerly.gate.request import Call
from mannerly.model import Fault, Response
from mannerly.parse import urls
from mannerly.rules import redirects
from mannerly.store.opening import Place

READ_SIZE = 2**16


class _Cut(requests.exceptions.ChunkedEncodingError, requests.ConnectionError):
    """requests raises the first for a body that ends early. Any `Unreachable` is also the second."""


_ERRORS = common.Errors(
    requests.RequestException,
    requests.ConnectionError,
    {Fault.TIMEOUT: requests.ReadTimeout, Fault.CERTIFICATE: requests.exceptions.SSLError, Fault.CUT: _Cut},
)


class RequestsAdapter(BaseAdapter):
    """Mount it on "https://" and "http://". Threads may share it. It takes what `Client` takes."""

    def __init__(self, origin: str | None = None, *, store: Place | None = None, **keys: Any) -> None:
        super().__init__()
        self._gateway = Gateway(origin, store, keys)

    def send(
        self,
        request: requests.PreparedRequest,
        stream: bool = False,
        timeout: Any = None,
        verify: bool | str = True,
        cert: Any = None,
        proxies: Mapping[str, str] | None = None,
    ) -> requests.Response:
        url = str(request.url)
        _check_tls(verify, cert)
        _check_proxies(url, proxies, has_exits=bool(self._gateway.job.egress))
        hooks: dict[str, Any] = request.hooks  # the one part of a request that all its hops share
        call = common.call_of(
            self._gateway,
            str(request.method),
            url,
            [(_wire(name), _wire(value)) for name, value in request.headers.items()],
            _whole(request.body),
            waits=_waits(timeout),
            trail=hooks.get(common.TRAIL, ()),
        )
        with common.also_raising(_ERRORS, request=request):
            answer = self._gateway.ask(call)
        if answer.status in redirects.AUTOMATIC:
            hooks[common.TRAIL] = [*hooks.get(common.TRAIL, ()), call.url]
        return HTTPAdapter.build_response(self, request, _raw(call, answer))  # type: ignore[arg-type]

    def close(self) -> None:
        self._gateway.release()


def _check_tls(verify: bool | str, cert: object) -> None:
    trusted = os.environ.get("SSL_CERT_FILE")
    from_environment = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if not verify:
        raise UsageError(
            "Mannerly always checks certificates. Leave out verify=False, "
            "and to trust an authority of your own, set SSL_CERT_FILE."
        )
    if verify is not True and os.fspath(verify) not in (trusted, from_environment):
        raise UsageError("Mannerly takes no authority per request. Leave out verify, and set SSL_CERT_FILE.")
    if cert:
        raise UsageError("Mannerly sends no client certificate. Leave out cert.")


def _check_proxies(url: str, proxies: Mapping[str, str] | None, *, has_exits: bool) -> None:
    """requests mixes in the environment's proxies, which the gate takes by itself."""
    wished = select_proxy(url, proxies or {})
    if wished and wished not in getproxies().values():
        raise UsageError(
            "The gate chooses the proxy, so a request cannot have proxies of its own. "
            'Give the adapter egress={"name": "mine", "proxy": "http://proxy.example:3128"} instead.'
        )
    goes_its_own_way = has_exits or urls.is_loopback(urls.host(urls.resolve(url) or url))
    if not (wished or goes_its_own_way) and select_proxy(url, get_environ_proxies(url)):
        raise UsageError(
            "The gate takes the environment's proxy, which a request cannot turn off. "
            "To go direct, name the host in NO_PROXY."
        )


def _waits(timeout: Any) -> tuple[float | None, ...]:
    if isinstance(timeout, Timeout):
        waits = timeout.connect_timeout, timeout.read_timeout
        return tuple(wait if isinstance(wait, int | float) else None for wait in waits)
    return timeout if isinstance(timeout, tuple) else (timeout,)


def _wire(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode("latin-1")


def _whole(body: Any) -> bytes | None:
    if body is None:
        return None
    upload = bytearray()
    for piece in _pieces(body):
        common.gather(upload, piece.encode() if isinstance(piece, str) else piece)
    return bytes(upload)


def _pieces(body: Any) -> Iterator[Any]:
    if isinstance(body, str | bytes | bytearray | memoryview):
        yield body
    elif hasattr(body, "read"):
        while piece := body.read(READ_SIZE):
            yield piece
    else:
        yield from body


def _raw(call: Call, answer: Response) -> HTTPResponse:
    headers, message = HTTPHeaderDict(), Message()
    for name, value in common.header_lines(call, answer):
        headers.add(name.decode("latin-1"), value.decode("latin-1"))
        message[name.decode("latin-1")] = value.decode("latin-1")
    original: Any = SimpleNamespace(msg=message, isclosed=lambda: True, close=lambda: None)  # for the cookies
    return HTTPResponse(
        io.BytesIO(answer.body),
        headers,
        answer.status or 0,
        version=11,
        reason=common.phrase(answer),
        preload_content=False,
        original_response=original,
        request_method=call.method,
    )
