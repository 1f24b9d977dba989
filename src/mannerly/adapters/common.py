"""What the adapters do alike. Their libraries follow redirects and keep cookies; each hop comes here."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from http.client import responses
from typing import NamedTuple

from mannerly.client.gateway import Gateway
from mannerly.errors import NotFetched, Unreachable, UsageError
from mannerly.gate.request import Call, as_decoded
from mannerly.model import Fault, Response
from mannerly.parse import urls

LARGEST_UPLOAD = 500 * 10**6
TRAIL = "mannerly"
"""The key under which a request carries the URLs that have redirected it."""

_SET_ANEW_AT_EACH_HOP = ("authorization", "cookie")


def call_of(
    gateway: Gateway,
    method: str,
    url: str,
    headers: Iterable[tuple[bytes, bytes]],
    body: bytes | None,
    *,
    waits: Iterable[float | None],
    trail: Iterable[str],
) -> Call:
    """`waits` are the library's time-outs for connecting and for reading."""
    lines = ((name.decode("latin-1"), value.decode("utf-8", "surrogateescape")) for name, value in headers)
    limits = list(waits)
    call = Call(
        urls.resolve(url) or url,  # without user:password, of which the library has made a header
        method,
        gateway.own_headers(lines),
        body,
        keeps_cookies=False,
        patience=None if None in limits else sum(filter(None, limits)),
    ).checked()
    for earlier in trail:
        call = call.led_from(earlier, vetted=_SET_ANEW_AT_EACH_HOP)
    return call


def gather(upload: bytearray, piece: bytes) -> None:
    """A body is held whole, since it may have to be sent again."""
    upload += piece
    if len(upload) > LARGEST_UPLOAD:
        raise UsageError(f"A request's body may have at most {LARGEST_UPLOAD // 10**6} MB. Send it in parts.")


def header_lines(call: Call, answer: Response) -> list[tuple[bytes, bytes]]:
    return [
        (name.encode("utf-8", "surrogateescape"), value.encode("utf-8", "surrogateescape"))
        for name, value in as_decoded(call, answer).items()
    ]


def phrase(answer: Response) -> str:
    return responses.get(answer.status or 0, "")


class Errors(NamedTuple):
    """The classes that a library raises."""

    refusal: type[Exception]
    outage: type[Exception]
    by_fault: Mapping[str | None, type[Exception]]
    """Where it has a narrower one than `outage`."""


@contextmanager
def also_raising(errors: Errors, **attributes: object) -> Iterator[None]:
    """Make our errors the library's too, so that a script's own `except` still catches them."""
    try:
        yield
    except NotFetched as error:
        ours: type = type(error)
        theirs: type = errors.refusal
        if isinstance(error, Unreachable):
            theirs = errors.by_fault.get(Fault.TIMEOUT if error.timed_out else error._fault, errors.outage)
        both = _both(ours, theirs)(error)
        vars(both).update(attributes)
        raise both from None


@cache
def _both(ours: type[NotFetched], theirs: type[Exception]) -> type[Exception]:
    class Both(ours, theirs):  # type: ignore[valid-type, misc]
        def __init__(self, error: NotFetched) -> None:
            theirs.__init__(self, str(error))
            self.__dict__.update(vars(error), _plain=error)

        def __reduce__(self) -> str | tuple[object, ...]:
            plain: NotFetched = self._plain
            return plain.__reduce__()

    Both.__module__, Both.__name__, Both.__qualname__ = ours.__module__, ours.__name__, ours.__name__
    return Both
