"""What is particular to PostgreSQL: logins, settings, outages and frozen clients."""

import time
from contextlib import suppress

import pytest
from fleet.scenes import FAST, PATIENT, Held

from mannerly.errors import StoreAway
from mannerly.store import open_store
from support.commands import wait_for
from support.servers import Postgres, free_port
from support.sites import page


@pytest.fixture
def guest_store(postgres, postgres_store):
    """`guest_store(":password")` is the store's URL for a user who owns nothing."""
    postgres.execute("CREATE ROLE guest LOGIN PASSWORD 'se@cret'")
    yield lambda password="": postgres_store.replace("postgres@", f"guest{password}@")
    postgres.execute("DROP ROLE guest")


@pytest.mark.parametrize(
    ("password", "code", "said"),
    [
        ("", 1, "refused the login"),
        (":cret", 1, "refused the login"),
        (":se%40cret", 1, "Connect as the database's owner"),
        (":se@cret", 2, "malformed"),
        (":se/cret", 2, "malformed"),
        (":%zzcret", 2, "malformed"),
        (":%ffcret", 2, "malformed"),
    ],
)
def test_a_login_that_will_not_do_is_explained_without_its_password(
    site, cli, guest_store, password, code, said
):
    ran = cli("crawl", site.url, "--store", guest_store(password))
    assert (ran.code, site.log) == (code, [])
    assert said in " ".join(ran.err.split())
    assert "cret" not in ran.err


def test_a_server_that_is_not_there(site, cli):
    ran = cli("crawl", site.url, "--store", f"postgresql://me:secret@127.0.0.1:{free_port()}/crawl")
    assert (ran.code, site.log) == (1, [])
    assert "out of reach" in ran.err
    assert "secret" not in ran.err


def test_a_database_that_cannot_hold_every_script_is_refused(site, cli, postgres):
    ran = cli("crawl", site.url, "--store", postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))
    assert (ran.code, site.log) == (1, [])
    assert "LATIN1" in ran.err


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_are_durable_whatever_the_default(postgres_store, given, used):
    with open_store(f"{postgres_store}?options=-csynchronous_commit%3D{given}", create=True) as db:
        assert db.value("SHOW synchronous_commit") == used


def test_text_that_postgresql_cannot_store_or_index_fails_no_run(site, cli, job, postgres_store):
    endless = ".".join(f"{number**5:x}" for number in range(999))  # beyond an index row, even compressed
    site["/"] = page("Home", "/nul", f"http://{endless}.site.localhost/")
    site["/nul"] = page("a\0b", headers={"X-Odd": "\udcff"})
    ran = cli("crawl", job(site, keys='rate = "unlimited"\nhosts = ["*.site.localhost"]'))
    assert (ran.code, site.targets) == (0, ["/", "/nul"])


def test_a_client_that_froze_in_a_transaction_is_cut_off(postgres_store, monkeypatch):
    from mannerly.store import postgres

    monkeypatch.setattr(postgres, "_TERMINATE_FROZEN", postgres._TERMINATE_FROZEN.replace("'30 s'", "'0 s'"))
    with open_store(create=True) as frozen, open_store() as other:

        def freeze():
            with frozen.transaction():
                frozen.run("UPDATE mannerly SET epoch = 7")
                wait_for(
                    lambda: other.value("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'ClientRead'")
                )
                with other.transaction(exclusive=True):
                    other.run("UPDATE mannerly SET epoch = epoch + 1")

        with pytest.raises(StoreAway):
            freeze()
        assert frozen.value("SELECT epoch FROM mannerly") == 1


def test_nothing_is_sent_while_the_database_is_away_and_the_run_goes_on_after(site, running, spawn, stored):
    server = running(Postgres())
    store = ("--store", server.new_database())
    urls = site.spread(3)
    site["/p/0"] = in_flight = Held()
    worker = spawn("crawl", site.url, *FAST, *PATIENT, *store)
    in_flight.await_request()
    server.stop()
    in_flight.release()
    assert any("Nothing is sent until it is back" in line for line in worker.stderr)
    assert site.targets == ["/", "/p/0"]
    server.start()
    assert worker.finish().code == 0
    assert site.targets == ["/", "/p/0", "/p/1", "/p/2"]
    assert stored(*store) == sorted(urls)


@pytest.mark.parametrize("idle", [0, 0.2])
def test_a_connection_that_is_stuck_in_a_pipeline_is_replaced(postgres_store, idle):
    with open_store(create=True) as db:
        stuck = db._cursor.connection.pgconn
        stuck.enter_pipeline_mode()
        stuck.send_query_params(b"SELECT 1", None)
        time.sleep(idle)
        with suppress(StoreAway), db.transaction():
            pass
        with db.transaction():
            assert db.value("SELECT 2") == 2
