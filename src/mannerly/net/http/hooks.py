"""The private and undocumented parts of libraries that this package relies on.

Without them a request could bypass its proxy, the pace or the check for private addresses. Their shapes are
checked before anything is sent, and `attempt` checks on every request that they are still called.
"""

import asyncio
import inspect
from collections.abc import Mapping
from pkgutil import resolve_name

from mannerly.errors import MachineError

REQUIREMENTS = {"aiohttp": "aiohttp>=3.14,<3.15", "python-socks": "python-socks>=3.2,<3.3"}

_PARSER = "aiohttp.client_proto:ResponseHandler"

# Each name with its parameters, or with None if it only has to exist.
_AIOHTTP = {
    "aiohttp:BaseConnector.connect": "self req traces timeout",
    "aiohttp:BaseConnector._create_connection": "self req traces timeout",
    "aiohttp:TCPConnector._create_direct_connection": "self req traces timeout client_error",
    "aiohttp:ClientRequest.send": "self conn",
    "aiohttp:ClientRequest.body": None,
    "aiohttp:StreamReader.set_exception": None,
    "aiohttp.abc:AbstractResolver.resolve": "self host port family",
    "aiohttp.connector:Connection.add_callback": "self callback",
    "aiohttp.connector:Connection.protocol": None,
    "aiohttp.connector:Connection.transport": None,
    f"{_PARSER}.__init__": "self loop",
    f"{_PARSER}.should_close": None,
    f"{_PARSER}.transport": None,
}
_OPTIONS = {
    "aiohttp:ClientSession": {"middlewares", "request_class"},
    "aiohttp:TCPConnector": {"resolver", "socket_factory"},
}


class HookError(MachineError, RuntimeError):
    """A library no longer works as this package needs.

    It is a RuntimeError because aiohappyeyeballs, given several addresses, passes on no other but OSError.
    """


def lost(hook: str, library: str = "aiohttp") -> HookError:
    return HookError(
        f"The installed {library} is not one that Mannerly can control: {hook} is missing, changed or no "
        "longer used. Nothing more is sent, because a request could bypass its proxy or its limits. "
        f'Run: pip install --force-reinstall "{REQUIREMENTS[library]}"'
    )


def check_aiohttp() -> None:
    _check_signatures(_AIOHTTP)
    for name, options in _OPTIONS.items():
        if missing := options - set(_parameters(name)):
            raise lost(f"{_short(name)}({min(missing)}=)")
    parser = resolve_name(_PARSER)
    if not issubclass(parser, asyncio.Protocol) or issubclass(parser, asyncio.BufferedProtocol):
        raise lost("ResponseHandler.data_received")


def check_python_socks() -> None:
    if missing := {"forward", "rdns"} - set(_parameters("python_socks.async_.asyncio:Proxy")):
        raise lost(f"Proxy({min(missing)}=)", "python-socks")


def _check_signatures(signatures: Mapping[str, str | None]) -> None:
    for name, expected in signatures.items():
        if _find(name) is None or (expected and _parameters(name) != expected.split()):
            raise lost(_short(name))


def _parameters(name: str) -> list[str]:
    found = _find(name)
    return list(inspect.signature(found).parameters) if callable(found) else []


def _find(name: str) -> object:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError):
        return None


def _short(name: str) -> str:
    return name.partition(":")[2]
