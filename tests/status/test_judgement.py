"""Runs are compared, every surface says the same, and the advice works."""

import shlex
from pathlib import Path

import pytest

from mannerly.rules.expect import Counts, Filled, drops
from support.sites import Reply, page

FIELDS = ("--match", "/p/*", "--field", "name=h1", "--field", "maker=.maker")


@pytest.fixture
def night(site, cli):
    site["/"] = page("Shop", *(f"/p/{n}" for n in range(20)))
    for n in range(20):
        site[f"/p/{n}"] = page(f"Item {n}", body=f'<h1>Item {n}</h1><p class="maker">Maker {n}</p>')

    def run(*flags, code=0):
        ran = cli(
            "crawl", site.url, *FIELDS, "--rate", "unlimited", "--revisit", "0s", "-o", "out.csv", *flags
        )
        assert ran.code == code, ran.err
        return " ".join(ran.err.split())

    return run


def lose(site, numbers):
    for n in numbers:
        site[f"/p/{n}"] = Reply(status=404)


def lines(name):
    return Path(name).read_text("utf-8-sig").splitlines()[1:]


@pytest.mark.parametrize(
    ("before", "after", "most", "found"),
    [
        ((20, 20), (10, 10), 0.5, []),
        ((20, 20), (9, 9), 0.5, [None]),
        ((9, 9), (1, 0), 0.5, []),
        ((20, 20), (20, 9), 0.5, ["f"]),
        ((20, 10), (20, 0), 0.5, []),
        ((20, 20), (1, 0), 1.0, []),
        ((10, 10), (3, 3), 0.7, []),
    ],
)
def test_what_counts_as_a_drop(before, after, most, found):
    old, new = (Counts(rows, {"s": Filled(rows, {"f": filled})}) for rows, filled in (before, after))
    assert [drop.field for drop in drops(old, new, most)] == found


def test_a_drop_keeps_the_good_file_until_it_is_accepted(either_store, site, night, cli):
    night()
    good = Path("out.csv").read_bytes()
    lose(site, range(15))
    for _ in range(2):
        said = night(code=3)
        assert "5 rows in out.unaccepted.csv" in said
        assert "fell from 20 to 5" in said
    assert (Path("out.csv").read_bytes(), len(lines("out.unaccepted.csv"))) == (good, 5)
    status = cli("status", "--json").json
    assert (status["complete"], status["rows"], [one["code"] for one in status["problems"]]) == (
        False,
        5,
        ["drop"],
    )
    assert "fell from 20 to 5" in cli("report").out
    assert "Incomplete: 5 rows" in cli("status").out
    cli("accept")
    assert cli("status", "--json").json["complete"]
    night()
    assert len(lines("out.csv")) == 5
    assert not Path("out.unaccepted.csv").exists()


def test_an_unaccepted_file_that_no_run_wrote_stays(night):
    Path("out.unaccepted.csv").write_text("mine")
    night()
    assert Path("out.unaccepted.csv").read_text() == "mine"


def test_a_field_that_empties_is_a_drop(site, night):
    night()
    for n in range(15):
        site[f"/p/{n}"] = page(f"Item {n}", body=f"<h1>Item {n}</h1>")
    assert "'maker' fell from 100% to 25%" in night(code=3)


def test_what_the_user_removes_is_no_drop(either_store, site, night, cli):
    night()
    night("--exclude", "/p/1*")
    night()
    assert cli("takedown", f"{site.url}/p/1*", "--reason", "asked").code == 0
    night()
    assert len(lines("out.csv")) == 9


def test_an_unrelated_edit_does_not_clear_a_drop(site, night):
    night()
    lose(site, range(15))
    night(code=3)
    night("--exclude", "/p/19", code=3)


def test_a_takedown_leaves_the_kept_file_too(either_store, site, night, cli):
    night()
    lose(site, range(15))
    cli("takedown", f"{site.url}/p/3", "--reason", "asked")
    night(code=3)
    kept = lines("out.csv")
    assert (len(kept), [line for line in kept if "Item 3," in line]) == (19, [])


def test_min_rows_is_not_lifted_by_accept(site, night, cli):
    Path("job.toml").write_text(
        f'[expect]\nmin_rows = 30\n[[source]]\nstart = "{site.url}"\nrate = "unlimited"'
    )
    assert "expects at least 30" in cli("crawl", "job.toml").err
    cli("accept")
    assert cli("crawl", "job.toml").code == 3


def test_status_counts_again_after_a_takedown_unless_the_job_is_large(site, night, cli, monkeypatch):
    night()
    cli("takedown", f"{site.url}/p/3", "--reason", "asked")
    assert cli("status", "--json").json["rows"] == 19
    monkeypatch.setattr("mannerly.status.judgement.MOST_PAGES_TO_COUNT", 5)
    status = cli("status", "--json").json
    assert (status["rows"], status["complete"]) == (None, False)


def test_a_larger_max_size_fetches_the_page(either_store, site, night):
    site["/p/1"] = page("Big", body=f'<h1>Big</h1><p class="maker">{"x" * 5000}</p>')
    assert "larger --max-size" in night("--max-size", "2kB", code=3)
    night("--max-size", "20kB")
    assert len(lines("out.csv")) == 20


def test_refusals_in_one_folder_suggest_the_exclude(site, cli):
    site["/"] = page("Home", *(f"/members/{n}/a" for n in range(30)), "/open")
    site.robots()
    site["/open"], site.otherwise = page("Open"), Reply(status=403)
    command = ("crawl", site.url, "--rate", "unlimited")
    advice = " ".join(cli(*command).err.split()).partition("Only one folder was refused. Run `mannerly ")[2]
    assert cli(*shlex.split(advice.partition("`")[0])).code == 0
    assert "--exclude '/members/*'" in advice
    assert cli(*command, "--exclude", "/members/*").code == 0
