"""Names and private addresses, with a stand-in resolver that only ever gives loopback addresses."""

import errno
import socket

import pytest

from mannerly.model import Fault
from support.sites import Site


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "a.localhost", "inner.test"])
def test_a_private_address_is_reached_only_when_allowed(site, fetch, dns, host):
    dns.names["inner.test"] = ["127.0.0.1"]
    url = f"http://{host}:{site.port}/"
    assert fetch(url, may_be_private=True).status == 404
    assert fetch(url, may_be_private=False).fault is Fault.PRIVATE_ADDRESS  # though a connection is open
    assert (len(site.log), fetch.left) == (1, 1)


def test_of_mixed_addresses_only_the_public_ones_are_tried(site, new_site, running, fetch, dns, monkeypatch):
    public = running(Site(new_site().host, site.port))
    monkeypatch.setattr("mannerly.net.http.connector.is_private", lambda host: host == site.host)
    dns.names["mixed.test"] = [site.host, public.host]
    fetch(f"http://mixed.test:{site.port}/", may_be_private=False)
    assert (len(site.log), len(public.log)) == (0, 1)


def test_the_address_really_connected_to_is_checked(site, fetch, dns, monkeypatch):
    verdicts = iter([False, True])  # the look-up passes, and the socket's peer does not
    monkeypatch.setattr("mannerly.net.http.connector.is_private", lambda _: next(verdicts))
    dns.names["a.test"] = [site.host]
    assert fetch(f"http://a.test:{site.port}/", may_be_private=False).fault is Fault.PRIVATE_ADDRESS
    assert (site.log, fetch.left) == ([], 0)


def test_a_dead_address_gives_way_to_the_next(site, fetch, dns):
    dns.names["two.test"] = ["127.0.0.9", site.host]
    assert fetch(f"http://two.test:{site.port}/").status == 404


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (socket.gaierror(socket.EAI_NONAME, ""), Fault.NO_SUCH_HOST),
        (socket.gaierror(socket.EAI_AGAIN, ""), Fault.NO_RESOLVER),
        (OSError(errno.EMFILE, ""), Fault.WITHDRAWN),
    ],
)
def test_a_failed_look_up_is_told_by_its_cause(fetch, dns, error, fault):
    dns.names["a.test"] = error
    assert fetch("http://a.test/").fault is fault
    assert fetch.run(fetch.transport.address("a.test")) is None


def test_a_resolver_that_was_away_is_asked_again(site, fetch, dns):
    dns.names["a.test"] = socket.gaierror(socket.EAI_AGAIN, "")
    fetch(f"http://a.test:{site.port}/")
    dns.names["a.test"] = [site.host]
    assert fetch(f"http://a.test:{site.port}/").status == 404


def test_a_name_is_looked_up_once_and_localhost_never(site, fetch, dns):
    dns.names["a.test"] = [site.host]
    fetch.together([f"http://a.test:{site.port}/"] * 5)
    assert [fetch.run(fetch.transport.address(host)) for host in ["a.test", "b.localhost"]] == [site.host] * 2
    assert dns.asked == ["a.test"]


def test_the_cache_is_bounded(site, fetch, dns, monkeypatch):
    monkeypatch.setattr("mannerly.net.resolver.MAX_NAMES", 2)
    dns.names |= {f"{name}.test": [site.host] for name in "abc"}
    for name in "abcca":
        fetch(f"http://{name}.test:{site.port}/", may_be_private=False)
    assert dns.asked == ["a.test", "b.test", "c.test", "a.test"]


@pytest.mark.parametrize(
    "url", ["ftp://a.test/", "http:///", "http://a.test:99999/", "http://a.test/a b", "http://é/"]
)
def test_a_url_that_cannot_be_sent_is_a_response_too(fetch, dns, url):
    assert (fetch(url).fault, dns.asked) == (Fault.BAD_URL, [])
