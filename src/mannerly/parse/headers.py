"""What response headers say about waiting, and about where to go next. A malformed field says nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_tz

from mannerly.model import Headers
from mannerly.parse import urls
from mannerly.units import DAY, HOUR, LONGEST, MINUTE, parse_iso

UNSTATED_RESET = MINUTE

_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e9, 1e12  # both were passed in 2001, and no window is that long
_TEN_YEARS = 3653 * DAY
_NUMBER = re.compile(r"-?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)")
_SPAN = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)(ms|[smhd])")
_UNITS = {"ms": 0.001, "s": 1.0, "m": MINUTE, "h": HOUR, "d": DAY}
_REMAINING = re.compile(r"((?:x-)?rate-?limit-)remaining(-.+)?")
_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_MEMBER = re.compile(rf'(?:[^,"]++|{_QUOTED})++')
_LINK = re.compile(rf'<([^<>]*+)>((?:[^,"<]++|{_QUOTED})*+)')
_PARAMETER = re.compile(rf'{_QUOTED}|([^\s;,="]++)\s*+(?:=\s*+({_QUOTED}|[^;,]*+))?')


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    rels: frozenset[str]
    params: dict[str, str]
    """By lower-case name, unquoted."""


def retry_after(headers: Headers, now: float) -> float | None:
    """The seconds that Retry-After asks for; the longest, if it is given twice (RFC 9110 §10.2.3)."""
    if "Retry-After" not in headers:
        return None
    waits = [
        wait for value in headers.getall("Retry-After") if (wait := _wait(value, headers, now)) is not None
    ]
    return _clamped(max(waits)) if waits else None


def spent_limit(headers: Headers, now: float) -> float | None:
    """The seconds until there is quota again, if a rate-limit header says that none remains."""
    names = " ".join(headers).lower()
    if "limit" not in names:
        return None
    waits = [
        _until_reset(reset, headers, now)
        for remaining, reset in _limits(headers, names.split())
        if (count := _number(remaining)) is not None and 0 <= count < 1  # -1 stands for "unlimited"
    ]
    age = _number(headers.get("Age", "")) or 0.0
    if age > 0:  # a cache has kept the response, and the window has run on
        waits = [wait - age for wait in waits if wait > age]
    return _clamped(max(waits)) if waits else None


def links(headers: Headers, base: str) -> list[Link]:
    """The Link headers' web links whose subject is the response at `base` (RFC 8288)."""
    found = []
    for line in headers.getall("Link", ()):
        for reference, rest in _LINK.findall(line):
            params = _parameters(rest)
            anchor = params.get("anchor", "")
            is_about_another = anchor and ("#" in anchor or urls.resolve(anchor, base) != base)  # §3.2
            if not is_about_another and (url := urls.resolve(reference, base)):
                found.append(Link(url, frozenset(params.get("rel", "").lower().split()), params))
    return found


def parse_date(text: str, now: float) -> float | None:
    """An HTTP date in any of its three forms (RFC 9110 §5.6.7), or ISO 8601. Without a zone it is in UTC."""
    try:
        fields = parsedate_tz(text)
        if fields is None:
            return parse_iso(text)
        year, month, day, hour, minute, second = fields[:6]
        if str(year) not in text:  # two digits: the latest such year that is at most 50 ahead
            horizon = datetime.fromtimestamp(now, UTC).year + 50
            year = horizon - (horizon - year) % 100
        return datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp() + second - (fields[9] or 0)
    except (ValueError, OverflowError, IndexError):
        return None


def _limits(headers: Headers, names: list[str]) -> Iterator[tuple[str, str]]:
    """What remains of each announced limit, and its reset, as written."""
    for name in dict.fromkeys(names):
        if match := _REMAINING.fullmatch(name):  # drafts up to -06, and the X- dialects
            prefix, window = match.groups("")
            reset = headers.get(f"{prefix}reset-after{window}") or headers.get(f"{prefix}reset{window}", "")
            for remaining in ",".join(headers.getall(name, ())).split(","):
                yield remaining.partition(";")[0], reset
    for line in headers.getall("RateLimit", ()):
        whole = _parameters(line)  # -07: limit=100, remaining=50, reset=5
        yield whole.get("remaining", ""), whole.get("reset", "")
        for member in map(_parameters, _MEMBER.findall(line)):  # since -08: "name";r=50;t=30
            yield member.get("r", ""), member.get("t", "")


def _until_reset(reset: str, headers: Headers, now: float) -> float:
    number = _number(reset)
    if number is not None and number >= _EPOCH_SECONDS:
        return _until_unix_time(number, headers, now)
    wait = _wait(reset, headers, now)
    return UNSTATED_RESET if wait is None else wait


def _wait(text: str, headers: Headers, now: float) -> float | None:
    """Seconds in "120", in "120, 120" (a proxy joined two lines), in "1m30s", or until a date."""
    numbers = [_number(part) for part in text.split(",")]
    if None not in numbers:
        longest = max((number for number in numbers if number is not None and number >= 0), default=None)
        if longest is None or longest <= _TEN_YEARS:
            return longest
        wait = _until_unix_time(longest, headers, now)
        return wait if wait > -DAY else None  # such as 999999999, which must not mean "at once"
    if not _SPAN.sub("", text).strip() and (spans := _SPAN.findall(text)):
        return sum(float(number) * _UNITS[unit] for number, unit in spans)
    moment = parse_date(text, now)
    return None if moment is None else moment - _site_time(headers, now)


def _until_unix_time(number: float, headers: Headers, now: float) -> float:
    return (number / 1000 if number >= _EPOCH_MILLISECONDS else number) - _site_time(headers, now)


def _site_time(headers: Headers, now: float) -> float:
    """A site's dates count from its own clock, which may be far from ours."""
    return parse_date(headers.get("Date", ""), now) or now


def _parameters(text: str) -> dict[str, str]:
    """Names and values, of which the first counts."""
    found: dict[str, str] = {}
    for name, value in _PARAMETER.findall(text):
        if name:
            is_quoted = value.startswith('"')
            plain = re.sub(r"\\(.)", r"\1", value[1:].removesuffix('"')) if is_quoted else value.strip()
            found.setdefault(name.lower(), plain)
    return found


def _number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text.strip(" \t")) else None


def _clamped(seconds: float) -> float:
    return min(max(seconds, 0.0), LONGEST)
