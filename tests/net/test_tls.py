"""Which authorities are trusted, and who is blamed when none is."""

import ssl
import sys

import pytest
import trustme
import truststore

import mannerly
from mannerly.net import tls
from support.sites import Site, page, server_tls


@pytest.fixture
def secure(running, tmp_path, monkeypatch):
    """A site under an intermediate authority. Nothing is trusted yet."""
    root = trustme.CA()
    middle = root.create_child_ca()
    root.cert_pem.write_to_path(tmp_path / "root.pem")
    middle.cert_pem.write_to_path(tmp_path / "middle.pem")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "missing"))
    site = running(Site(tls=server_tls(middle, "127.0.0.1")))
    site["/"] = page("Home")
    return site


@pytest.mark.parametrize(
    ("variable", "file"),
    [("SSL_CERT_FILE", "middle.pem"), ("REQUESTS_CA_BUNDLE", "root.pem"), ("CURL_CA_BUNDLE", "root.pem")],
)
def test_the_environment_names_an_authority(secure, crawl, monkeypatch, variable, file):
    monkeypatch.setenv(variable, file)
    assert crawl(secure.url).complete


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_an_empty_store_is_this_machines_fault_and_costs_no_url(secure, crawl, monkeypatch, variable):
    monkeypatch.setenv(variable, "slip.pem")
    with pytest.raises(mannerly.MachineError, match=f"{variable}=slip.pem"):
        crawl(secure.url)
    monkeypatch.setenv(variable, "root.pem")
    assert crawl(secure.url).complete


@pytest.mark.parametrize("is_trusted", [True, False])
def test_on_macos_the_system_decides(secure, crawl, monkeypatch, is_trusted):
    """Here truststore has OpenSSL behind it, so this shows only that its context works with aiohttp."""
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        context = tls.client_context()
    assert type(context) is truststore.SSLContext
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
    if is_trusted:
        context.load_verify_locations("root.pem")
    monkeypatch.setattr("mannerly.net.http.sessions.client_context", lambda: context)
    summary = crawl(secure.url)
    assert summary.complete == is_trusted
    assert is_trusted or "bad certificate" in str(summary.problems[0])
