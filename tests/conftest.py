"""Fixtures for every test: sites, stores, and an environment with nothing of the user's in it."""

import gc
import itertools
import os
from contextlib import ExitStack

import pytest

import mannerly
from support.commands import Process, run_here
from support.counters import check_counters
from support.servers import Postgres, require
from support.sites import Site, server_tls


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every imported library, and stalls the sites for 0.3 s


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith(("MANNERLY_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)  # no test needs the system's, which are slow to load


@pytest.fixture
def running():
    """`running(server)` starts a server, and ends it with the test."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """`cli("status", "--json")` runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    yield lambda *args: run_here(args, capsys, monkeypatch)
    check_counters(tmp_path / "mannerly.db")


@pytest.fixture
def crawl(cli):
    """`crawl(url, **keys)` collects into the store that `cli` uses, at full speed unless it sets a rate."""
    return lambda *job, **keys: mannerly.crawl(*job, **{"rate": "unlimited"} | keys)


@pytest.fixture
def spawn(running, tmp_path):
    """`spawn("crawl", url)` starts a command in the same folder, as a process that ends with the test."""
    return lambda *args, **options: running(Process(*args, cwd=tmp_path, **options))


@pytest.fixture
def site(running):
    """A site on 127.0.0.1."""
    return running(Site())


@pytest.fixture
def new_site(running, request):
    """`new_site()` is a site on a host of its own: 127.0.0.2, then .3 and on. Its TLS is trusted."""
    numbers = itertools.count(2)

    def start(host=None, *, tls=False):
        host = host or f"127.0.0.{next(numbers)}"
        names = (host, "*.site.localhost", "*.site.test")
        try:
            return running(
                Site(host, tls=server_tls(request.getfixturevalue("authority"), *names) if tls else None)
            )
        except OSError as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(f"cannot listen on {host} ({error}); on macOS: sudo ifconfig lo0 alias {host}")

    return start


@pytest.fixture
def authority(tmp_path_factory, monkeypatch):
    """A certificate authority that this process and its children trust."""
    import trustme

    made, file = trustme.CA(), tmp_path_factory.mktemp("authority") / "ca.pem"
    made.cert_pem.write_to_path(file)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    return made


@pytest.fixture(scope="session")
def postgres():
    """A server that all tests share. One that stops its server starts a `Postgres()` of its own."""
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    """Where to make a fresh store, on each engine in turn."""
    if request.param == "sqlite":
        yield str(tmp_path / "store.db")
        check_counters(tmp_path / "store.db")
    else:
        server = request.getfixturevalue("postgres")
        url = server.new_database()
        yield url
        check_counters(url)
        server.drop_database(url)


@pytest.fixture
def either_store(store_url, monkeypatch):
    """Run the test on each engine, as the store that commands use unless told."""
    monkeypatch.setenv("MANNERLY_STORE", store_url)
    return store_url


@pytest.fixture
def quick_retries(monkeypatch):
    """For tests that count attempts. Those of `rules.budget` check the real delays."""
    monkeypatch.setattr("mannerly.rules.budget.FIRST_RETRY", 0.01)
    monkeypatch.setattr("mannerly.rules.budget.FIRST_BACKOFF", 0.01)


@pytest.fixture(scope="session")
def chromium():
    return require("chromium", "apt install chromium")
