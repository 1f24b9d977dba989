"""Which proxy a request leaves through. No I/O: the time and the environment are arguments.

With a pool, nothing goes direct or through another region. A budget leaves its proxy only when that fails.
"""

import ipaddress
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from urllib.parse import unquote

from mannerly.errors import UsageError
from mannerly.job.secrets import expand
from mannerly.model import Fault
from mannerly.net.faults import Failed
from mannerly.net.message import Target
from mannerly.parse.urls import is_loopback

FIRST_REST = 2.0
LONGEST_REST = 60.0

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_PROXY = re.compile(r"(?:([^:/@]+)://)?(?:(.*)@)?([^@]*)", re.DOTALL)
_ADDRESS = re.compile(r"(\[[0-9a-f:.]+\]|[-\w.]+)(?::([0-9]{1,5}))?/?", re.ASCII)


@dataclass(frozen=True, slots=True)
class ProxyConfig:
    name: str
    proxy: str = field(repr=False)
    region: str | None = None


@dataclass(frozen=True, slots=True)
class ProxyHealth:
    name: str
    region: str | None
    fault: str
    """Why it last failed; empty once it has worked again."""


class Proxy:
    """A proxy in use: its address and credentials, and its health."""

    def __init__(self, configured: ProxyConfig) -> None:
        self.name, self.region = configured.name, configured.region
        scheme, credentials, address = _split(configured.proxy)
        parts = _ADDRESS.fullmatch(address.lower())
        if scheme not in _PORTS or not parts or int(parts[2] or 0) > 65535:
            raise UsageError(
                f"The proxy of exit {self.name!r} is not usable; write one like "
                "http://user:${PASSWORD}@proxy.example:3128, with http, https or socks5"
            )
        self.scheme, self.host, self.port = scheme, parts[1], int(parts[2] or _PORTS[scheme])
        self.credentials = credentials.encode("utf-8", "surrogateescape")
        self.socks = scheme.startswith("socks")
        if self.socks and max(map(len, self.credentials.split(b":", 1))) > 255:  # RFC 1929 §2
            raise UsageError(f"Exit {self.name!r} needs a user name and a password of up to 255 bytes each")
        self.proven = False
        """It has carried a response, so its credentials are good."""
        self.rests_until = 0.0
        self.fault = ""
        self._next_rest = FIRST_REST

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"

    def authorization(self) -> dict[str, str]:
        pair = self.credentials if b":" in self.credentials else self.credentials + b":"
        return {"Proxy-Authorization": "Basic " + b64encode(pair).decode()} if self.credentials else {}

    def forwards(self, target: Target) -> bool:
        """It reads and passes on this request, rather than carrying it in a tunnel."""
        return target.scheme == "http" and not self.socks

    def failed(self, fault: str, now: float) -> None:
        self.fault, self.proven = fault, False
        if now >= self.rests_until:  # requests that fail together count once
            self.rests_until = now + self._next_rest
            self._next_rest = min(2 * self._next_rest, LONGEST_REST)

    def worked(self) -> None:
        self.fault, self.proven, self._next_rest = "", True, FIRST_REST


class Pool:
    def __init__(
        self,
        exits: Sequence[ProxyConfig],
        environment: Mapping[str, str],
        bypasses: Callable[[str], object] = lambda _: False,
    ) -> None:
        """`bypasses` knows the hosts that the system's settings exempt from its proxy."""
        self._bypasses = bypasses
        self._pool = {configured.name: Proxy(configured) for configured in exits}
        self._by_scheme = {} if exits else _from_environment(environment)
        self._exempt = _setting(environment, "NO_PROXY").lower().replace(",", " ").split()
        self._all = list(dict.fromkeys([*self._pool.values(), *self._by_scheme.values()]))

    def choose(
        self,
        target: Target,
        now: float,
        *,
        region: str | None = None,
        sticks_to: str | None = None,
        budget: str = "",
        tried: Collection[Proxy] = (),
    ) -> Proxy | None:
        """The proxy to take, or None to go direct."""
        if self._pool or region:
            usual = self._pool.get(sticks_to or "")
            if usual and region in (None, usual.region) and usual.rests_until <= now and usual not in tried:
                return usual
            allowed = self._in(region)
        elif proxy := self._of_environment(target):
            allowed = [proxy]
        else:
            return None
        live = [proxy for proxy in allowed if proxy.rests_until <= now and proxy not in tried]
        if not live:
            faults = "; ".join(f"{proxy.name}: {proxy.fault or 'resting'}" for proxy in allowed)
            raise Failed(Fault.NO_LIVE_PROXY, f"no live exit ({faults or f'none is in region {region}'})")
        # Rendezvous hashing: every worker agrees, and a proxy's fall moves only its own budgets.
        return max(live, key=lambda proxy: blake2b(f"{budget} {proxy.name}".encode(), digest_size=8).digest())

    def is_direct(self, host: str) -> bool:
        return not self._all or (not self._pool and self._is_exempt(host, None))

    def wait(self, region: str | None, now: float, target: Target | None = None) -> float:
        if self._pool or region:
            until = min((proxy.rests_until for proxy in self._in(region)), default=now + LONGEST_REST)
        elif target:
            until = proxy.rests_until if (proxy := self._of_environment(target)) else now
        else:  # the environment's proxies cannot stand in for each other
            until = max((proxy.rests_until for proxy in self._all), default=now)
        return max(0.0, until - now)

    @property
    def has_socks(self) -> bool:
        return any(proxy.socks for proxy in self._all)

    def health(self) -> list[ProxyHealth]:
        return [ProxyHealth(p.name, p.region, p.fault) for p in self._all]

    def _in(self, region: str | None) -> list[Proxy]:
        return [proxy for proxy in self._pool.values() if region in (None, proxy.region)]

    def _of_environment(self, target: Target) -> Proxy | None:
        proxy = self._by_scheme.get(target.scheme)
        return proxy if proxy and not self._is_exempt(target.host, target.port) else None

    def _is_exempt(self, host: str, port: int | None) -> bool:
        host = host.strip("[]")
        if is_loopback(host) and "<-loopback>" not in self._exempt:  # a proxy's loopback is not ours
            return True
        is_listed = any(_covers(entry.removesuffix(f":{port}"), host) for entry in self._exempt)
        return is_listed or bool(self._bypasses(host))


def _split(template: str) -> tuple[str, str, str]:
    """Scheme, credentials and address. A secret is put in after the split, so it needs no escaping."""
    whole = "@" not in template  # then a secret may hold any part of the URL, or all of it
    parts = _PROXY.fullmatch((expand(template) if whole else template).strip())
    scheme, credentials, address = parts.groups("") if parts else ("", "", "")
    fill = str if whole else expand
    return fill(scheme).lower() or "http", fill(unquote(credentials, errors="surrogateescape")), fill(address)


def _setting(environment: Mapping[str, str], name: str) -> str:
    return environment.get(name.lower(), environment.get(name, "")).strip()


def _from_environment(environment: Mapping[str, str]) -> dict[str, Proxy]:
    def proxy(name: str) -> Proxy | None:
        url = _setting(environment, name)
        return Proxy(ProxyConfig(name, url)) if url else None

    found = {"http": proxy("HTTP_PROXY"), "https": proxy("HTTPS_PROXY")}
    fallback = None if all(found.values()) else proxy("ALL_PROXY")
    return {scheme: chosen for scheme, own in found.items() if (chosen := own or fallback)}


def _covers(entry: str, host: str) -> bool:
    """Whether an entry of NO_PROXY covers the host: `*`, a domain, an address or a network."""
    if "/" not in entry:
        return entry == "*" or f".{host}".endswith("." + entry.lstrip("*.").strip("[]"))
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False
