"""`mannerly copy`."""

import pytest
from fleet.scenes import FAST, PATIENT

from mannerly.store import copying, open_store
from support.sites import page, throttle

FILE = "mannerly.db"


@pytest.fixture
def url(postgres):
    yield (made := postgres.new_database())
    postgres.drop_database(made)


def contents(place):
    with open_store(place) as db:
        return {
            table: set(db.rows(f"SELECT * FROM {table}")) for table in db.tables() if "sqlite" not in table
        }


def test_every_row_of_every_table_arrives_and_the_crawl_goes_on(site, new_site, job, cli, url, monkeypatch):
    monkeypatch.setattr(copying, "BATCH_ROWS", 3)
    monkeypatch.setattr(copying, "BATCH_BYTES", 200)
    touchy = new_site()
    touchy["/"] = throttle("3600")
    site.robots("Disallow: /p/0")
    site.spread(8)
    site["/p/1"] = page("Tab\t, back\\slash, \\N, 한글 and 🙂")
    site["/p/2"] = site["/p/3"] = page("Twins")

    def crawl(quota, *options):
        budget = f'[budget.own]\nhosts = ["{site.host}"]\nrate = "unlimited"\nquota = "{quota}/day"'
        return cli("crawl", job(site, touchy, keys="", tables=budget), *options)

    assert crawl(6, "-o", "rows.warc").code == 3
    assert cli("takedown", f"{site.url}/p/4", "--reason", "asked").code == 0
    assert cli("crawl", "rows.warc").code == 0
    before = contents(FILE)
    assert all(
        before[table]
        for table in ("task", "capture", "body", "policy", "request", "takedown", "archive", "run")
    )

    assert cli("copy", FILE, url).code == 0
    assert contents(url) == contents(FILE) == before
    for command in (("export", "--job", "job"), ("audit",)):
        assert cli(*command, "--store", url).lines == cli(*command).lines
    assert crawl(7, "--store", url).code == 3
    assert (site.targets[6:], len(touchy.pages)) == (["/p/6"], 1)


def test_a_database_in_use_is_left_as_it_is(site, cli, url):
    site.spread(0)
    for store in (FILE, url):
        cli("crawl", site.url, *FAST, "--store", store)
    before = contents(url)
    ran = cli("copy", FILE, url)
    assert (ran.code, contents(url)) == (2, before)
    assert "is in use" in ran.err


def test_a_copy_that_does_not_read_back_leaves_nothing(site, cli, url):
    site.spread(0)
    cli("crawl", site.url, *FAST)
    with open_store(url, create=True) as db:
        db.script("""CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql
                         AS 'BEGIN NEW.depth = 9; RETURN NEW; END';
                     CREATE TRIGGER spoil BEFORE INSERT ON task FOR EACH ROW EXECUTE FUNCTION spoil()""")
    before = contents(url)
    ran = cli("copy", FILE, url)
    assert (ran.code, contents(url)) == (1, before)
    assert "task did not read back" in ran.err


def test_a_store_with_workers_is_not_copied(site, held, cli, spawn, url):
    spawn("crawl", site.url, *FAST, *PATIENT)
    held.await_request()
    ran = cli("copy", FILE, url)
    assert ran.code == 2
    assert "Workers are using" in ran.err


@pytest.mark.parametrize(
    ("source", "target", "said"),
    [("{}", FILE, "Copy from an SQLite"), (FILE, "b.db", "Copy from an SQLite"), (FILE, "{}", "no store")],
)
def test_what_cannot_be_copied(cli, postgres, source, target, said):
    ran = cli("copy", source.format(postgres.url), target.format(postgres.url))
    assert ran.code == 2
    assert said in ran.err
