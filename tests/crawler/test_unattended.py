"""Schedules, `watch`, the webhook and `keep`."""

import json
from pathlib import Path

import pytest

import mannerly
from mannerly import watching
from mannerly.crawler.stop import Stop
from mannerly.gate.settings import Settings
from mannerly.job import load_job
from mannerly.job.upkeep import Revisit
from mannerly.rules.schedule import History, after_visit, interval
from mannerly.store import open_store
from support.commands import wait_for
from support.sites import Reply, page, text

pytestmark = pytest.mark.usefixtures("quick_retries")

DAY = 86400


@pytest.fixture
def job(site, cli):
    def write(source='revisit = "1d"', top="", start=""):
        keys = f'{top}\n[[source]]\nstart = "{site.url}{start}"\nrate = "unlimited"\n{source}'
        Path("job.toml").write_text(keys, encoding="utf-8")
        return "job.toml"

    return write


@pytest.fixture
def hook(new_site, monkeypatch):
    hook = new_site()
    hook.otherwise = text("ok")
    hook.events = lambda: [json.loads(visit.body)["event"] for visit in hook.log]
    monkeypatch.setenv("HOOK_URL", f"{hook.url}/made-up-secret")
    monkeypatch.setattr("mannerly.status.notifications.RETRY_DELAYS", (0.01,))
    return hook


def let_pass(seconds):
    """Move what the store has noted into the past."""
    with open_store() as db, db.transaction():
        db.run("UPDATE task SET revisit_at = revisit_at - $1, checked_at = checked_at - $1", seconds)
        db.run("UPDATE capture SET stored_at = stored_at - $1, fetched_at = fetched_at - $1", seconds)
        db.run("UPDATE request SET sent_at = sent_at - $1", seconds)
        db.run("UPDATE job SET trimmed_at = trimmed_at - $1", seconds)


def count(table):
    with open_store() as db:
        return db.value(f"SELECT count(*) FROM {table}")


def test_an_interval_follows_how_often_a_page_changes():
    bounds, found = Revisit(min="1h", max="30d"), []
    for changes_every in (1, 5, 10**6):
        history, now = History(), 1.0
        for number in range(200):
            history = History.from_text(after_visit(history, str(number // changes_every), now).to_text())
            now += interval(history, bounds)
        found.append(interval(history, bounds))
    assert bounds.min <= found[0] < 2 * bounds.min < found[1] < 7 * DAY < found[2] <= bounds.max


def test_crawl_does_what_is_due_and_walks_a_listing_from_its_head(either_store, site, job, crawl):
    site["/"] = page("Lots", body='<li>a</li><a rel="next" href="/?after=a">on</a>')
    site["/?after=a"] = page("Lots", body="<li>b</li>")
    file = job('revisit = "1d"\ndepth = 0\nextract = { each = "li", fields.v = "li" }')
    crawl(file)
    crawl(file)
    assert len(site.pages) == 2
    let_pass(DAY)
    site["/"] = page("Lots", body='<li>z</li><a rel="next" href="/?after=z">on</a>')
    site["/?after=z"] = page("Lots", body="<li>a</li><li>b</li>")
    assert crawl(file).column("v") == ["a", "b", "z"]
    assert site.targets[2:] == ["/", "/?after=z"]
    let_pass(DAY)
    site["/"], site["/?after=z"] = page("Lots", body="<li>z</li>"), Reply(status=404)
    assert crawl(file).column("v") == ["z"]


def test_a_schedule_that_is_added_later_covers_the_stored_pages(site, job, crawl, cli):
    site.spread(2)
    crawl(job(""))
    let_pass(DAY)
    crawl(job())
    assert len(site.pages) == 6
    assert "Within a day" in cli("report").out


def test_a_page_that_failed_one_night_is_asked_for_the_next(either_store, site, job, crawl):
    site.spread(1)
    crawl(job())
    for reply, code in ((Reply(status=500), 3), (page("Mended"), 0)):
        let_pass(DAY)
        site["/p/0"] = reply
        ran = crawl(job(), code=code)
    assert "Mended" in ran.column("title")


def test_watch_keeps_its_file_fresh_survives_a_kill_and_ends_with_0(either_store, site, job, spawn):
    site.spread(2)
    command, out = (
        ("watch", job('revisit = { min = "0.2s", max = "1s" }'), "-o", "out.jsonl"),
        Path("out.jsonl"),
    )
    first = spawn(*command)
    wait_for(out.exists)
    first.kill()
    first.wait()
    second = spawn(*command)
    site["/p/1"] = page("Edited")
    wait_for(lambda: "Edited" in out.read_text())
    second.terminate()
    assert second.finish().code == 0


@pytest.fixture
def overlong_cycle(monkeypatch):
    """Runs one cycle of a new watch, which seems to have used up its time. Gives the summaries."""

    def run(file):
        watch = watching.Watch(load_job(file), Settings(), "mannerly.db", Path("out.jsonl"), Stop())
        monkeypatch.setattr(watching, "LONGEST_CYCLE", 0)
        monkeypatch.setattr(watch, "_sleep", lambda *_, **__: None)
        told = []
        with open_store("mannerly.db", create=True) as db:
            watch._cycle(db, lambda summary, _: told.append(summary))
        return told

    return run


def test_watch_tells_of_a_pause_during_a_long_first_crawl(site, job, hook, overlong_cycle):
    site["/"] = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})
    assert overlong_cycle(job(top='notify = "${HOOK_URL}"')) == []
    assert hook.events() == ["paused"]


def test_a_restarted_watch_writes_its_file_however_long_its_cycles_are(site, job, crawl, overlong_cycle):
    site["/"] = page("Old")
    crawl(job())
    let_pass(DAY)
    site["/"] = page("New")
    assert [summary.complete for summary in overlong_cycle(job())] == [True]
    assert "New" in Path("out.jsonl").read_text()


def test_watch_needs_a_schedule(job, cli):
    ran = cli("watch", job(""))
    assert (ran.code, "revisit" in ran.err) == (2, True)


def test_each_change_of_state_is_told_once(either_store, site, job, crawl, hook):
    site.spread(1)
    file = job("", 'notify = "${HOOK_URL}"')
    nights = [(page("A"), 0), (page("B"), 0), (page("B"), 0), (Reply(status=500), 3), (Reply(status=500), 3)]
    for site["/p/0"], code in [*nights, (page("B"), 0)]:
        crawl(file, "--revisit", "0s", code=code)
    assert hook.events() == ["changed", "incomplete", "recovered"]
    site["/p/0"] = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})
    for _ in range(2):
        crawl(file, "--revisit", "0s", code=3)
    assert hook.events()[3:] == ["paused", "incomplete"]


def test_a_webhook_that_fails_stops_nothing_and_its_url_stays_secret(site, job, crawl, hook):
    site["/"], hook.otherwise = page("Home"), Reply(status=500)
    file = job("", 'notify = "${HOOK_URL}"\nexpect.min_rows = 2')
    said = crawl(file, code=3).err
    assert "webhook was not told" in said
    assert "made-up-secret" not in said + Path("mannerly.db").read_bytes().decode("latin-1")
    hook.otherwise = text("ok")
    crawl(file, code=3)
    crawl(file, code=3)
    assert hook.events() == ["incomplete"] * 3  # two that failed


def test_a_webhook_written_out_is_refused(job, cli):
    assert "${HOOK_URL}" in cli("crawl", job("", 'notify = "https://hooks.example/abc"')).err


def test_keep_gives_a_steady_size_and_leaves_a_readers_version(either_store, site, job, crawl, cli):
    file, sizes = job('revisit = "1d"\nquota = "3/h"', 'keep = { versions = "36h", audit = "36h" }'), []
    for night in range(8):
        site["/"] = page(f"Night {night}")
        crawl(file)
        if not night:
            cli("export", "--changes", "slow")
        sizes.append([count(table) for table in ("capture", "body", "request")])
        let_pass(DAY)
    assert sizes[4] == sizes[7]
    assert [(row["change"], row["title"]) for row in mannerly.rows(changes="slow")] == [
        ("changed", "Night 7")
    ]


def test_a_paused_host_holds_up_no_other_revisit(either_store, site, new_site, crawl):
    other = new_site()
    site["/"], other["/"] = page("One"), page("Other")
    nightly = (site.url, other.url, "--revisit", "0s")
    crawl(*nightly)
    other["/"] = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})
    crawl(*nightly, code=3)
    site["/"] = page("Edited")
    assert crawl(*nightly, code=3).column("title") == ["Edited", "Other"]


def test_denied_urls_are_judged_again_once_robots_txt_is_stale(either_store, site, job, crawl):
    site.spread(3)
    site.robots("Disallow: /p/")
    crawl(job(""))
    site.robots()
    with open_store() as db, db.transaction():
        db.run("UPDATE policy SET fetched_at = fetched_at - $1", DAY)
    assert len(crawl(job("")).rows) == 4


def test_the_count_reads_only_changed_pages_and_agrees_with_a_whole_one(
    either_store, site, job, cli, monkeypatch
):
    from mannerly.export.source_rows import SourceRows

    site.spread(20)
    file, read, of = job('extract = { match = "/p/*", fields.name = "title" }'), [], SourceRows.of
    monkeypatch.setattr(SourceRows, "of", lambda self, one: read.append(one.url) or of(self, one))
    cli("crawl", file)
    site["/p/0"], site["/p/1"] = Reply(status=404), Reply('<a href="/p/new">new</a>')
    site["/p/new"] = page("New")
    read.clear()
    cli("crawl", file, "--revisit", "0s")
    cli("forget", "--job", "job", "--older-than", "1d")
    cli("crawl", file)
    assert len(read) == 4
    assert cli("status", "--json").json["rows"] == 20
    assert "| name | 19 |" in " ".join(cli("report").out.split())
