"""A store of every released format opens, whole, and its crawl goes on."""

from pathlib import Path

from compatibility import story

from mannerly.store import open_store
from mannerly.store.formats import migrations
from mannerly.store.opening import is_postgres


def cut_to(then, now):
    """`now` without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: cut_to(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(cut_to, then, now))
    return now


def columns(place, *, create=False):
    if is_postgres(place):
        sql = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = $1"
    else:
        sql = "SELECT name, type FROM pragma_table_info($1)"
    with open_store(place, create=create) as db:
        return {table: set(db.rows(sql, table)) for table in db.tables()}


def test_todays_format_is_kept():
    assert len(story.FORMATS) == len(migrations())


def test_it_gives_all_that_it_gave(kept, cli):
    now = story.read(lambda *args: cli(*args).out)
    for readings in (kept, now):  # these are worded or timed for the moment of asking
        for budget in readings["status"][0]["budgets"]:
            del budget["reason"], budget["until"]
        for name in ("denied", "removed"):
            readings[name] = [{key: one[key] for key in ("url", "state", "reason")} for one in readings[name]]
    assert cut_to(kept, now) == kept
    assert {row.get("name") or row["id"] for row in now["rows"]} == {"Assam", "龙井", "Sencha", 1, 2}


def test_its_crawl_goes_on_under_its_pause_quota_and_takedown(kept, cli, site, monkeypatch):
    story.stage(site)
    monkeypatch.setenv("HTTP_PROXY", site.url)
    Path("kept.toml").write_text(story.JOB)
    assert cli("retry", "--refused").code == 0
    assert cli("crawl", "kept.toml").code == 3
    assert {visit.target for visit in site.log} - {f"{story.SHOP}/robots.txt"} == {f"{story.SHOP}/members"}
    assert len(cli("export").lines) == len(kept["rows"])
    assert cli("audit", "--check").code == 0


def test_once_opened_it_has_the_columns_of_a_new_store(kept, either_store, request, tmp_path):
    on_server = is_postgres(either_store)
    new = request.getfixturevalue("postgres").new_database() if on_server else str(tmp_path / "new.db")
    assert columns(either_store) == columns(new, create=True)
