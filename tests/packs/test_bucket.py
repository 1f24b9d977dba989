import itertools
import logging

import pytest
from packs.looking import all_but, titles

import mannerly
from mannerly.store.packs import bucket, reading
from support.seaweed import SECRET, Seaweed
from support.servers import free_port

prefixes = (f"store-{n}" for n in itertools.count())


@pytest.fixture(scope="module")
def seaweed():
    with Seaweed() as server:
        yield server


@pytest.fixture
def prefix(seaweed, monkeypatch, cli, small_packs):
    for name, value in seaweed.environment.items():
        monkeypatch.setenv(name, value)
    return next(prefixes)


def titles_at(seaweed, prefix):
    return titles(content for name, content in seaweed.files(prefix).items() if name.endswith(".pack"))


def test_from_a_folder_to_a_bucket_and_through_a_takedown(either_store, seaweed, prefix, noisy, crawl, cli):
    cli("bodies", "folder")
    crawl(noisy.url, fields={"text": "p"})
    before = list(mannerly.rows())
    assert cli("bodies", f"s3://crawl/{prefix}/").code == 0
    assert list(mannerly.rows()) == before
    assert cli("takedown", f"{noisy.url}/p/1*", "--reason", "case 1").code == 0
    assert titles_at(seaweed, prefix) == all_but(1, 10, 11)

    name, content = max(seaweed.files(prefix).items(), key=lambda file: len(file[1]))
    seaweed.bucket.put(f"{prefix}/{name}", content[:100])
    ran = cli("export", "-o", "rows.csv")
    assert (ran.code, f"is damaged: s3://crawl/{prefix}/{name}" in ran.err) == (1, True)


def test_a_bucket_that_is_away_is_waited_for(seaweed, prefix, noisy, crawl, cli, monkeypatch):
    """It comes back whenever somebody says that it waits."""

    class Mender(logging.Handler):
        def emit(self, record):
            said.append(record.getMessage())
            if "Waiting for it" in said[-1]:
                monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed.url)

    said, nowhere = [], f"http://127.0.0.1:{free_port()}"
    cli("bodies", f"s3://crawl/{prefix}")
    monkeypatch.setattr(logging.getLogger("mannerly"), "handlers", [Mender()])
    monkeypatch.setattr(reading, "AWAY_REST", 0.0)
    monkeypatch.setenv("AWS_ENDPOINT_URL", nowhere)
    assert crawl(noisy.url, fields={"text": "p"}).complete
    assert titles_at(seaweed, prefix) == all_but()
    monkeypatch.setenv("AWS_ENDPOINT_URL", nowhere)
    assert len(list(mannerly.rows())) == 13
    assert sum("out of reach" in one and "Waiting" in one for one in said) == 2


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("AWS_SECRET_ACCESS_KEY", "hunter2", "SignatureDoesNotMatch"),
        ("AWS_SESSION_TOKEN", "hunter2\n", "control character"),
        ("AWS_ENDPOINT_URL", "http://me:hunter2@127.0.0.1", "not a server's URL"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is(prefix, cli, monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    ran = cli("bodies", f"s3://crawl/{prefix}")
    assert (ran.code, cause in ran.err, "hunter2" in ran.err, SECRET in ran.err) == (1, True, False, False)


def test_without_keys_no_client_is_made(cli, monkeypatch):
    monkeypatch.setattr(bucket, "_client", lambda *_: pytest.fail("it would ask a metadata service"))
    assert "need keys" in cli("bodies", "s3://crawl/a").err


def test_neighbours_are_read_in_one_request():
    far = 2 * bucket.WIDEST_GAP
    assert bucket.runs([(0, 5), (5, 5), (900, 5), (far, 5)]) == [[(0, 5), (5, 5), (900, 5)], [(far, 5)]]
