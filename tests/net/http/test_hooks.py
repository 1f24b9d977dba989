"""Each test takes a hook away from aiohttp or python-socks, as a later release might."""

import asyncio
from functools import wraps

import aiohttp
import pytest
from aiohttp import BaseConnector, ClientRequest, ClientSession, TCPConnector
from aiohttp.connector import Connection
from python_socks.async_.asyncio import Proxy as SocksClient

from mannerly.errors import MachineError
from mannerly.net.egress import ProxyConfig
from mannerly.net.http.connector import Connector
from mannerly.net.http.tunnels import HttpConnector
from support.servers import Microsocks, Tinyproxy
from support.sites import DROP, Reply

ADVICE = r"Nothing more is sent.*pip install"


@pytest.fixture
def watched(new_site, dns):
    """`watched(tls)` makes a site that counts its handshakes, and has a name with two addresses."""

    def make(tls=False):
        site = new_site("127.0.0.1", tls=tls)
        site.handshakes = []
        site.verify_request = lambda _, peer: site.handshakes.append(peer) or True
        site.named_url = site.url.replace(site.host, "www.site.test")
        dns.names["www.site.test"] = [site.host, site.host.replace(".0.1", ".0.9")]
        return site

    return make


@pytest.fixture
def through(running, new_fetch):
    return lambda kind: new_fetch(exits=[ProxyConfig("a", running(kind()).url)] if kind else [])


def ignore_option(monkeypatch, owner, method, option):
    original = getattr(owner, method)

    @wraps(original)
    def without(*arguments, **options):
        options.pop(option, None)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, method, without)


def bypass_connect(monkeypatch):
    for ours in (Connector, HttpConnector):
        monkeypatch.setattr(ours, "connect", BaseConnector.connect)


@pytest.mark.parametrize("change", ["renamed", "other signature"])
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (TCPConnector, "_create_direct_connection"),
        (BaseConnector, "_create_connection"),
        (BaseConnector, "connect"),
        (ClientRequest, "send"),
        (Connection, "add_callback"),
    ],
)
def test_a_changed_hook_is_named_when_the_transport_is_made(new_fetch, monkeypatch, owner, name, change):
    if change == "renamed":
        monkeypatch.delattr(owner, name)
    else:
        monkeypatch.setattr(owner, name, lambda self, other: None)
    with pytest.raises(MachineError, match=rf"{owner.__name__}\.{name} is missing.*aiohttp>=3.14,<3.15"):
        new_fetch()


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("lost", ["hook", "option", "socks hook", "forward"])
def test_a_request_never_goes_round_its_proxy(watched, through, dns, monkeypatch, tls, named, lost):
    site, fetch = watched(tls), through(Tinyproxy if lost in ("hook", "option") else Microsocks)
    stock = TCPConnector._create_direct_connection

    async def go_direct(self, req, traces, timeout):
        return (await stock(self, req, traces, timeout))[1]

    async def connect_by_another_name(self, req, traces, timeout):
        return await BaseConnector._create_connection(self, req, traces, timeout)

    if lost == "hook":
        monkeypatch.setattr(TCPConnector, "_create_connection", go_direct)
    elif lost == "option":
        ignore_option(monkeypatch, ClientSession, "_request", "proxy")
    elif lost == "socks hook":
        monkeypatch.setattr(BaseConnector, "connect", connect_by_another_name)
    else:
        ignore_option(monkeypatch, SocksClient, "__init__", "forward")
    with pytest.raises(MachineError, match=ADVICE):
        fetch(site.named_url if named else site.url)
    assert (site.handshakes, dns.asked, fetch.left) == ([], [], 0)
    assert [health.fault for health in fetch.transport.proxies()] == [""]


def test_nothing_is_sent_on_a_connection_that_the_proxys_hook_did_not_make(watched, through, monkeypatch):
    site, fetch = watched(), through(Tinyproxy)

    async def dial(self, req, traces, timeout):
        return (await asyncio.get_running_loop().create_connection(self._factory, site.host, site.port))[1]

    monkeypatch.setattr(TCPConnector, "_create_connection", dial)
    with pytest.raises(MachineError, match="hook for proxies"):
        fetch(site.url)
    assert site.log == []


@pytest.mark.parametrize("kind", [None, Tinyproxy, Microsocks])
@pytest.mark.parametrize("lost", ["middlewares", "request_class", "BaseConnector.connect"])
def test_a_hook_that_is_no_longer_called_stops_the_request(watched, through, monkeypatch, kind, lost):
    site, fetch = watched(), through(kind)
    if lost == "BaseConnector.connect":
        bypass_connect(monkeypatch)
    else:
        ignore_option(monkeypatch, ClientSession, "__init__", lost)
    with pytest.raises(MachineError, match=lost.replace("request_class", "ClientRequest.send")):
        fetch(site.url, method="POST", body=b"a") if kind is Tinyproxy else fetch(site.url)
    assert (site.log, fetch.left) == ([], 0)


def test_without_our_resolver_a_private_address_sees_no_handshake(watched, fetch, monkeypatch):
    site = watched()
    ignore_option(monkeypatch, TCPConnector, "__init__", "resolver")
    monkeypatch.setattr(aiohttp.connector, "DefaultResolver", aiohttp.ThreadedResolver)
    with pytest.raises(MachineError, match="resolver="):
        fetch(site.named_url, may_be_private=False)
    assert site.handshakes == []


def test_nothing_is_sent_if_aiohttp_takes_the_socket_back(site, fetch, monkeypatch):
    original = aiohttp.client_proto.ResponseHandler.set_response_params
    transports = []

    def take_back(self, **options):
        transports[0].set_protocol(self)
        original(self, **options)

    def made(self, transport):
        self.transport = transport
        transports.append(transport)

    monkeypatch.setattr(aiohttp.client_proto.ResponseHandler, "connection_made", made)
    monkeypatch.setattr(aiohttp.client_proto.ResponseHandler, "set_response_params", take_back)
    with pytest.raises(MachineError, match="protocol"):
        fetch(site.url)
    assert site.log == []


def test_a_request_is_not_repeated_by_an_aiohttp_that_retries_any_error(site, fetch, monkeypatch):
    site["/"] = [DROP, Reply()]
    monkeypatch.setattr(aiohttp.client, "ServerDisconnectedError", Exception)
    with pytest.raises(MachineError, match="repeating"):
        fetch(site.url)
    assert len(site.log) == 1


@pytest.mark.parametrize("host", ["a.test.", "a.test..", "A.Test", "LOCALHOST"])
def test_no_spelling_of_a_host_passes_for_a_lost_hook(site, fetch, dns, host):
    dns.names = {name: [site.host] for name in ["a.test.", "A.Test", "a.test", "LOCALHOST"]}
    assert fetch(f"http://{host}:{site.port}/").status == 404
