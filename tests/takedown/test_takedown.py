import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import mannerly
from mannerly.export import rows as rows_module
from mannerly.store import deliveries, open_store, scrub
from mannerly.store.database import PATIENCE
from mannerly.takedown import take_down
from support.commands import wait_for
from support.sites import Reply, page, redirect, text

NOISE = random.Random(0).randbytes(30_000)  # it cannot be compressed, so it shows in the store's files
SECRET = Reply(b"<!doctype html><title>Jane Roe</title><p>" + NOISE, headers={"ETag": '"Jane Roe"'})
TRACES = [b"Jane Roe", *(NOISE[start : start + 24] for start in range(100, len(NOISE), 1000))]


@pytest.fixture
def take(cli):
    def run(what, *flags):
        ran = cli("takedown", what, "--reason", "case 7", "--json", *flags)
        assert ran.code == 0, ran.err
        return ran.json

    return run


@pytest.fixture
def people(site):
    site["/"] = page("Home", "/people/jane", "/print?id=1", "/other")
    site["/people/jane"] = site["/print"] = SECRET
    site["/other"] = page("Other")
    return f"{site.url}/people/*"


def titles(cli, *flags):
    return [row["title"] for row in cli("export", *flags).lines]


def files_with_traces(files):
    contents = {file.name: file.read_bytes() for file in files if file.is_file()}
    return sorted(name for name, content in contents.items() if any(trace in content for trace in TRACES))


def assert_counts_are_true(cli, removed):
    assert cli("status", "--json").json["tasks"]["removed"] == removed
    with open_store() as db:
        assert db.value("SELECT sum(pages) FROM lane") == db.value(
            "SELECT count(*) FROM task WHERE gives_rows"
        )


def test_pages_and_copies_leave_every_job_for_good(site, people, crawl, cli, take, either_store):
    crawl(site.url, name="first")
    crawl(site.url, name="second")
    receipt = take(people)
    assert (receipt["urls"], receipt["copies"]) == ([f"{site.url}/people/jane"], [f"{site.url}/print?id=1"])
    assert receipt["bodies"] == 1
    assert titles(cli, "--job", "first") == titles(cli, "--job", "second") == ["Home", "Other"]
    assert_counts_are_true(cli, removed=2)
    assert "takedown 1: case 7" in cli("why", f"{site.url}/print?id=1").out

    site.log.clear()
    assert crawl(site.url, name="second", revisit="0s").complete
    assert sorted(site.targets) == ["/", "/other"]
    crawl(site.url, name="third")
    assert (titles(cli), site.visits("/people/jane")) == (["Home", "Other"], [])

    again = take(people)
    assert (again["takedown"], again["copies"]) == (1, receipt["copies"])


def test_no_byte_stays_in_an_sqlite_store_that_is_in_use(site, people, crawl, take, tmp_path):
    site["/people/jane"] = [SECRET, page("Rewritten")]
    open_store(create=True).close()
    with open_store() as bystander:  # so that closing the others does not remove the log
        bystander.run("PRAGMA secure_delete = OFF")
        crawl(site.url)
        crawl(site.url, revisit="0s")
        bystander.run("CREATE TABLE leftover AS SELECT packed FROM body")
        bystander.run("DROP TABLE leftover")  # which leaves the bodies in free pages
        bystander.rows("PRAGMA wal_checkpoint")
        assert files_with_traces(tmp_path.iterdir()) == ["mannerly.db", "mannerly.db-wal"]
        assert take(people)["remains"] == []
        assert files_with_traces(tmp_path.iterdir()) == []


class TestOnPostgresql:
    @pytest.fixture
    def db(self, postgres, monkeypatch):
        monkeypatch.setenv("MANNERLY_STORE", postgres.new_database())
        with open_store(create=True) as db:
            yield db

    @pytest.fixture
    def traces(self, db, postgres):
        def find():
            db.run("CHECKPOINT")
            oid = db.value("SELECT oid::text FROM pg_database WHERE datname = current_database()")
            return files_with_traces((postgres.folder / "data" / "base" / oid).iterdir())

        return find

    def test_no_byte_stays_in_the_tables(self, site, people, crawl, take, db, traces):
        crawl(site.url)
        db.run("ANALYZE")
        assert len(traces()) >= 2
        [remains] = take(people)["remains"]
        assert ("write-ahead log" in remains, traces()) == (True, [])

    def test_no_sample_stays_in_the_statistics_of_an_emptied_table(self, site, crawl, take, db, traces):
        site["/"], site["/more"] = page("Home", "/more"), Reply(b"<!doctype html>" + NOISE[:800])
        crawl(site.url)
        db.run("ANALYZE")
        assert len(traces()) == 2
        take(site.host)
        assert (db.value("SELECT count(*) FROM body"), traces()) == (0, [])

    def test_a_user_who_does_not_own_the_database_is_told_what_stays(
        self, site, people, crawl, take, db, monkeypatch
    ):
        db.run("CREATE ROLE tenant LOGIN PASSWORD 'rent'")
        db.run("CREATE SCHEMA AUTHORIZATION tenant")
        db.run("ALTER ROLE tenant SET search_path = tenant")
        monkeypatch.setenv("MANNERLY_STORE", db.label.replace("//", "//tenant:rent@"))
        crawl(site.url)
        assert "VACUUM FULL pg_statistic" in take(people)["remains"][1]

    def test_a_writer_in_another_database_is_outlasted(
        self, site, people, crawl, cli, take, postgres, traces, monkeypatch
    ):
        crawl(site.url)
        monkeypatch.setattr(scrub, "PATIENCE", 0.1)
        with open_store(postgres.new_database(), create=True) as other, other.transaction():
            other.run("UPDATE mannerly SET epoch = 1")
            assert cli("takedown", people, "--reason", "case 7").code == 1
        monkeypatch.setattr(scrub, "PATIENCE", PATIENCE)
        take(people)
        assert traces() == []


def test_a_reader_of_the_old_state_makes_it_fail_until_it_is_run_again(
    site, people, crawl, cli, take, either_store, monkeypatch
):
    crawl(site.url)
    monkeypatch.setattr(scrub, "PATIENCE", 0.1)
    with open_store() as reader:
        reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ" if "://" in either_store else "BEGIN")
        reader.rows("SELECT 1 FROM job")
        ran = cli("takedown", people, "--reason", "case 7")
    assert (ran.code, "run the same takedown again" in ran.err, "may remain" in ran.out) == (1, True, True)
    monkeypatch.setattr(scrub, "PATIENCE", PATIENCE)
    assert take(people)["takedown"] == 1


@pytest.mark.parametrize(
    ("held", "answer"), [("/people/jane", SECRET), ("/print", SECRET), ("/print", Reply(status=304))]
)
def test_a_revisit_in_flight_cannot_bring_it_back(site, people, crawl, cli, either_store, held, answer):
    crawl(site.url)
    release = threading.Event()
    site[held] = lambda visit: release.wait(60) and answer
    with ThreadPoolExecutor() as pool, open_store() as db:
        revisit = pool.submit(crawl, site.url, revisit="0s")
        wait_for(lambda: len(site.visits(held)) == 2)
        try:
            assert take_down(db, people, "case 7").trouble is None
            assert db.column("SELECT title FROM capture WHERE title LIKE 'Jane%'") == []
        finally:
            release.set()
        revisit.result()
        assert db.value("SELECT max(size) FROM body") < len(NOISE)
    assert titles(cli) == ["Home", "Other"]
    assert_counts_are_true(cli, removed=2)


def test_an_archive_cannot_bring_it_back(site, people, crawl, cli, take, tmp_path):
    crawl(site.url, output="old.warc.gz")
    take(people)
    cli("crawl", "old.warc.gz")
    assert titles(cli) == ["Home", "Other"]
    assert files_with_traces(tmp_path.glob("mannerly.db*")) == []


def test_the_receipt_names_what_held_the_pages_even_if_they_are_forgotten(
    site, people, crawl, cli, take, tmp_path
):
    crawl(site.url, name="some", match="/other", output="without.csv")
    crawl(site.url, name="all", output="with.csv")
    cli("export", "--since", "0s", "-o", "nothing.csv")
    [delivery] = take(people, "--dry-run")["deliveries"]
    assert (delivery["place"], delivery["job"], delivery["pages"]) == (str(tmp_path / "with.csv"), "all", 2)
    cli("forget", "--job", "all")
    assert str(tmp_path / "with.csv") in cli("takedown", people, "--reason", "case 7").out


def test_a_takedown_during_an_export_keeps_the_file_back(site, people, crawl, cli, tmp_path, monkeypatch):
    crawl(site.url)
    record = rows_module.Rows.record

    def take_down_first(rows, place):
        take_down(rows.db, people, "case 7")
        return record(rows, place)

    monkeypatch.setattr(rows_module.Rows, "record", take_down_first)
    ran = cli("export", "-o", "a.jsonl")
    assert (ran.code, "taken down during the export" in ran.err) == (1, True)
    assert not (tmp_path / "a.jsonl").exists()


def test_a_takedown_during_a_stream_is_pointed_out(site, people, crawl, take, caplog):
    crawl(site.url, match="/people/*")
    for _ in mannerly.rows():
        take(people)
    said = [record.message for record in caplog.records if record.name.startswith("mannerly")]
    assert said == [f"{site.url}/people/jane was taken down during the export. Delete its rows."]


def test_a_store_that_cannot_be_written_still_gives_its_rows(site, people, crawl, cli, tmp_path):
    crawl(site.url)
    with closing(sqlite3.connect(tmp_path / "mannerly.db")) as db:
        db.execute("CREATE TRIGGER full BEFORE INSERT ON delivery BEGIN SELECT raise(FAIL, 'full'); END")
    ran = cli("export")
    assert (ran.code, len(ran.lines), "not on record" in ran.err) == (0, 4, True)


def test_a_dry_run_lists_the_same_and_changes_nothing(site, people, crawl, cli, take):
    crawl(site.url)
    assert "Nothing was changed" in cli("takedown", people, "--dry-run").out
    preview = take(people, "--dry-run")
    assert crawl(site.url, revisit="0s").rows == 4
    assert preview | {"takedown": 1, "at": None} == take(people) | {"at": None}


def test_empty_pages_are_no_copies_and_a_redirect_is_pointed_out(site, crawl, cli, take):
    site["/"] = page("Home", "/old/empty", "/empty", "/old/moved")
    site["/old/empty"] = site["/empty"] = Reply("")
    site["/old/moved"], site["/new"] = redirect("/new"), page("New")
    crawl(site.url)
    receipt = take(f"{site.url}/old/*")
    assert (receipt["copies"], receipt["redirects"]) == ([], [f"{site.url}/new"])
    assert [row["url"] for row in cli("export").lines] == [
        f"{site.url}/{path}" for path in ("", "empty", "new")
    ]


def test_erasing_a_copy_of_robots_txt_does_not_lift_its_rules(site, crawl, take):
    site["/robots.txt"] = site["/sample"] = text("User-agent: *\nDisallow: /private\n")
    crawl(f"{site.url}/sample")
    take(f"{site.url}/sample")
    crawl(f"{site.url}/private")
    assert site.targets == ["/sample"]


@pytest.mark.parametrize(
    "args", [["a.example"], ["*", "--reason", "x"], ["ftp://a.example/", "--reason", "x"]]
)
def test_bad_usage_blocks_nothing(cli, args):
    with open_store(create=True) as db:
        assert cli("takedown", *args).code == 2
        assert db.rows("SELECT * FROM takedown") == []


def test_held_pages_are_told_apart_exactly():
    chosen = set(random.Random(0).sample(range(1000), 300))
    held = deliveries.Held(chosen)
    assert {task_id for task_id in range(2000) if task_id in held} == chosen
