"""Stores as people really name and house them."""

import random
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

import mannerly
from mannerly.job.secrets import without_password
from mannerly.store import open_store
from mannerly.store.file_systems import network_file_system
from support.servers import PgBouncer
from support.sites import Reply


@pytest.fixture
def database(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


def execute(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(sql.format(database=connection.info.dbname))


def test_a_schema_that_the_user_gets_later_does_not_hide_the_store(database, site, crawl):
    site.spread(1)
    crawl(site.url, store=database)
    execute(database, "CREATE SCHEMA AUTHORIZATION CURRENT_USER")
    assert (crawl(site.url, store=database).rows, len(site.pages)) == (2, 2)


def test_a_copy_goes_into_a_schema_with_capitals(database, site, crawl, cli):
    site.spread(1)
    crawl(site.url)
    execute(database, 'CREATE SCHEMA "My Crawl"; ALTER DATABASE {database} SET search_path = "My Crawl"')
    assert cli("copy", "mannerly.db", database).code == 0
    assert (crawl(site.url, store=database).rows, len(site.pages)) == (2, 2)


def test_a_very_long_url_of_an_archive_keeps_its_bookmark(either_store, site, crawl):
    site["/a.warc"] = Reply(b"WARC/1.1\r\nWARC-Type: warcinfo\r\nContent-Length: 0\r\n\r\n\r\n\r\n")
    for _ in range(2):
        crawl(f"{site.url}/a.warc?v={random.Random(1).randbytes(3000).hex()}", name="signed")
    assert len(site.pages) == 1


@pytest.mark.parametrize("mode", ["session", "transaction", "statement"])
def test_pgbouncer_works_by_session_and_is_refused_otherwise(database, running, site, crawl, mode):
    site.spread(3)
    pooled = running(PgBouncer(database, mode)).url
    if mode == "session":
        assert crawl(site.url, store=pooled).rows == 4
    else:
        with pytest.raises(mannerly.StoreError, match="pool_mode = session"):
            crawl(site.url, store=pooled)


@pytest.mark.parametrize(
    ("place", "shown"),
    [
        ("postgresql://ann:hunter2@db/c", "postgresql://ann@db/c"),
        ("postgresql://:hunter2@db:5432/c", "postgresql://@db:5432/c"),
        ("postgresql://ann@azure:hunter2@db/c", "postgresql://ann@azure@db/c"),
        ("postgresql://ann:hunter2/?@x@db/c", "postgresql://ann@db/c"),
        ("postgres://ann:hunter2@db/c?user=a@b", "postgres://ann@db/c?user=a@b"),
        ("postgres://db:5432/c?user=a@b&pass%77ord=hunter2", "postgres://db:5432/c?user=a@b"),
        ("postgres://[::1]:5432/c?sslpassword=hunter2&a=1", "postgres://[::1]:5432/c?a=1"),
        ("postgresql+psycopg://ann:hunter2@db/c", "postgresql+psycopg://ann@db/c"),
        ("jdbc:postgresql://db/c?PASSWORD=hunter2", "jdbc:postgresql://db/c"),
        (" postgresql:/ann:hunter2@db/c", " postgresql:/ann@db/c"),
        ("host=db password='hunter2 x' dbname=c", "host=db dbname=c"),
        ("C:/data/me:you@home.db", "C:/data/me:you@home.db"),
    ],
)
def test_a_password_is_hidden_in_every_form(place, shown):
    assert without_password(place) == shown


@pytest.mark.parametrize(
    "place", ["host=db password=hunter2", "postgresql:/ann:hunter2@db", "PostgreSQL+x://ann:hunter2@db/c"]
)
@pytest.mark.parametrize("command", ["crawl", "status"])
def test_a_place_that_is_meant_for_a_server_becomes_no_file(site, cli, place, command):
    ran = cli(command, *[site.url] * (command == "crawl"), "--store", place)
    assert (ran.code, "hunter2" in ran.out + ran.err, list(Path().iterdir())) == (2, False, [])
    assert "postgresql://user@host" in ran.err


def test_a_store_on_a_network_file_system_gets_a_warning(tmp_path, monkeypatch, caplog):
    mounts = {tmp_path.anchor: "ext4", tmp_path / "home": "nfs4", tmp_path / "home/scratch": "tmpfs"}
    found = [SimpleNamespace(mountpoint=str(path), fstype=kind) for path, kind in mounts.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda **_: found)
    kinds = [
        network_file_system(tmp_path / name) for name in ("home/a.db", "home/scratch/a.db", "home2/a.db")
    ]
    assert kinds == ["nfs4", None, None]
    (tmp_path / "home").mkdir()
    open_store(tmp_path / "home/a.db", create=True).close()
    assert "network file system (nfs4)" in caplog.text


def test_an_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(mannerly.StoreError, match=r"needs 3\.35"):
        open_store(tmp_path / "a.db", create=True)
