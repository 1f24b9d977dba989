import shutil
import time
from pathlib import Path

import pytest
from packs.looking import all_but, titles_in

import mannerly
from mannerly.store import open_store
from mannerly.store.packs import choosing, packer, places, states
from mannerly.store.packs.packer import Packer
from support.commands import wait_for
from support.sites import Reply, page, text

sqlite_only = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


def rows():
    return list(mannerly.rows())


def test_bodies_move_out_and_on_and_the_rows_stay(either_store, noisy, crawl, cli, small_packs):
    noisy.robots("User-agent: *", "Disallow: /private")
    crawl(noisy.url, fields={"text": "p"})
    before = rows()
    assert "13 bodies, in 3 packs" in cli("bodies", "first").err
    assert (rows(), titles_in(Path("first"))) == (before, all_but())
    with open_store() as db:
        assert db.column("SELECT digest FROM body") == db.column("SELECT digest FROM policy")
    assert cli("bodies", "second").code == 0
    assert (rows(), titles_in(Path("first")), titles_in(Path("second"))) == (before, [], all_but())


def test_a_revisit_reads_its_old_bodies_and_packs_only_new_ones(packed, noisy, crawl):
    noisy["/p/1"], noisy["/p/2"] = Reply(status=304), page("Changed")
    assert crawl(noisy.url, fields={"text": "p"}, revisit="0s").complete
    assert titles_in(packed) == sorted([*all_but(), "Changed"])
    assert len(rows()) == 13


def test_takedown_and_forget_reach_the_packs(packed, noisy, cli):
    ran = cli("takedown", f"{noisy.url}/p/1*", "--reason", "case 1")
    assert (ran.code, titles_in(packed), len(rows())) == (0, all_but(1, 10, 11), 10)
    assert "bucket keeps versions" in ran.out
    assert "and freed" in cli("forget").err
    assert [file.name for file in packed.iterdir()] == [places.MARKER]


@sqlite_only
def test_keep_reaches_the_packs(packed, noisy, crawl, monkeypatch):
    job = {"fields": {"text": "p"}, "revisit": "0s", "keep": {"versions": "1d"}}
    noisy["/p/2"] = page("Changed", body="<p>new</p>")
    crawl(noisy.url, **job)
    assert "Page 2" in titles_in(packed)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 2 * 86_400)
    crawl(noisy.url, **job)
    assert titles_in(packed) == sorted([*all_but(2), "Changed"])


@sqlite_only
def test_a_body_that_is_also_a_robots_txt_stays_in_reach_of_the_gate(either_store, site, crawl, cli):
    site["/robots.txt"] = site["/"] = text("User-agent: *\nDisallow: /private\n")
    crawl(site.url)
    cli("bodies", "bodies")
    with open_store() as db:
        assert db.value("SELECT count(*) FROM body JOIN policy USING (digest)") == 1


@sqlite_only
def test_a_running_crawl_follows_a_new_place(either_store, noisy, cli, spawn):
    crawler = spawn("crawl", noisy.url, "--rate", "5/s")
    wait_for(lambda: len(noisy.pages) >= 3)
    assert cli("bodies", "bodies").code == 0
    assert crawler.finish().code == 0
    assert titles_in(Path("bodies")) == all_but()


def test_a_takedown_during_a_write_leaves_nothing_in_that_pack(either_store, noisy, crawl, cli, monkeypatch):
    """The packer has read the body, and is held up beyond its lease before it writes."""
    crawl(noisy.url)
    write = places.Folder.write

    def late(folder, file, content):
        if file != places.MARKER:
            monkeypatch.setattr(places.Folder, "write", write)
            with monkeypatch.context() as patch:
                patch.setattr(packer, "PATIENCE", 0.0)
                ran = cli("takedown", f"{noisy.url}/p/3", "--reason", "case 1")
                assert ran.code == 1
                assert "until the takedown is run again" in ran.out
                patch.setattr(states, "LEASE", -1.0 if is_given_up else states.LEASE)
                assert cli("takedown", f"{noisy.url}/p/3", "--reason", "case 1").code == (not is_given_up)
        write(folder, file, content)

    is_given_up = "://" not in either_store
    monkeypatch.setattr(places.Folder, "write", late)
    assert cli("bodies", "bodies").code == 0
    assert titles_in(Path("bodies")) == all_but(3)


@sqlite_only
@pytest.mark.parametrize("harm", [bytes.swapcase, lambda content: content[:10], None])
def test_a_damaged_pack_is_named_and_its_pages_can_be_fetched_again(packed, noisy, crawl, cli, harm):
    before, pack = rows(), max(packed.glob("*.pack"), key=lambda file: file.stat().st_size)
    pack.write_bytes(harm(pack.read_bytes())) if harm else pack.unlink()
    export, check = cli("export", "-o", "rows.csv"), cli("bodies", "--check")
    assert (export.code, check.code, Path("rows.csv").exists()) == (1, 1, False)
    assert pack.name in export.err
    assert pack.name in check.err
    assert "fetches 5 pages again" in cli("bodies", "--drop-damaged").err
    assert crawl(noisy.url, fields={"text": "p"}).complete
    assert [row["text"] for row in rows()] == [row["text"] for row in before]
    assert titles_in(packed) == all_but()


@sqlite_only
def test_a_damaged_pack_does_not_keep_a_takedown_from_the_others(packed, noisy, cli):
    with open_store() as db:
        first = packed / states.with_state(db, "whole")[0].file
    first.write_bytes(b"")
    ran = cli("takedown", f"{noisy.url}/p/*", "--reason", "case 1")
    assert (ran.code, titles_in(packed)) == (1, [])
    assert first.name in ran.err


@sqlite_only
def test_an_empty_mount_point_is_not_taken_for_the_place(packed, noisy, cli):
    packed.rename("moved")
    packed.mkdir()
    takedown = ("takedown", f"{noisy.url}/p/3", "--reason", "case 1")
    for command in (
        ("crawl", noisy.url),
        ("export", "-o", "a.warc"),
        takedown,
        ("bodies",),
        ("bodies", packed),
    ):
        ran = cli(*command)
        assert (ran.code, "bodies" in ran.err, list(packed.iterdir())) == (1, True, [])
    assert "Found the packs" in cli("bodies", "moved").err
    assert (titles_in(Path("moved")), len(rows())) == (all_but(3), 12)


@sqlite_only
def test_half_a_copy_and_the_place_of_another_store_are_refused(packed, cli):
    next(Path(shutil.copytree(packed, "half")).glob("*.pack")).unlink()
    assert "lacks 1 of" in cli("bodies", "half").err
    assert "another store" in cli("bodies", packed, "--store", "other.db").err
    assert len(rows()) == 13


@sqlite_only
def test_a_copy_takes_the_packs_over(packed, either_store, postgres, noisy, cli):
    before, url = rows(), postgres.new_database()
    assert cli("copy", either_store, url).code == 0
    for command in (("bodies", "other"), ("copy", either_store, postgres.new_database()), ("forget",)):
        assert "owns its packs" in cli(*command).err
    assert list(mannerly.rows(store=url)) == before
    assert cli("takedown", f"{noisy.url}/p/3", "--reason", "case 1", "--store", url).code == 0
    assert titles_in(packed) == all_but(3)


@sqlite_only
def test_a_pack_keeps_its_limit_unless_one_body_is_larger(either_store, noisy, crawl, cli, monkeypatch):
    noisy["/p/5"] = page("Page 5", body=bytes(range(256)).hex() + "".join(str(n**9) for n in range(3000)))
    crawl(noisy.url)
    monkeypatch.setattr(packer, "PACK_BYTES", 10_000)
    cli("bodies", "bodies")
    with open_store() as db:
        sql = "SELECT count(*) FROM pack JOIN pack_entry ON pack_id = id WHERE size > 10000 GROUP BY id"
        assert db.column(sql) == [1]
        assert not Packer(db).step()


@sqlite_only
def test_a_move_that_is_stopped_leaves_the_rest_waiting(either_store, noisy, crawl, cli, small_packs):
    crawl(noisy.url)
    written = []
    with open_store() as db:
        choosing.choose(db, "bodies")
        Packer(db, written.append, lambda: bool(written)).flush()
    assert "waiting to move: 8" in cli("bodies").err


@pytest.mark.parametrize(
    "place",
    [
        "s3://key:hunter2@crawl/a",
        "s3://crawl/a?key=hunter2",
        "s3://crawl/../a",
        "s3://",
        "ftp://a:hunter2@b",
        "",
    ],
)
def test_a_bad_place_is_refused_unquoted_and_not_stored(cli, place):
    ran = cli("bodies", place)
    assert (ran.code, "hunter2" in ran.err) == (2, False)
    with open_store() as db:
        assert not db.rows("SELECT url FROM pack_place")


@sqlite_only
def test_a_copy_of_the_file_may_not_change_the_packs_until_it_takes_them_over(packed, either_store, cli):
    shutil.copy(either_store, "scratch.db")
    assert "owns its packs" in cli("forget", "--store", "scratch.db").err
    assert titles_in(packed) == all_but()
    Path(either_store).replace("renamed.db")
    assert cli("bodies", "bodies", "--take-over", "--store", "renamed.db").code == 0
    assert (cli("forget", "--store", "renamed.db").code, list(packed.glob("*.pack"))) == (0, [])


@sqlite_only
def test_a_pack_that_the_store_does_not_know_is_named(packed, noisy, cli):
    shutil.copy(next(packed.glob("*.pack")), packed / "stray.pack")
    for command in (("takedown", f"{noisy.url}/p/3", "--reason", "case 1"), ("bodies", "--check")):
        ran = cli(*command)
        assert (ran.code, "stray.pack" in ran.out + ran.err) == (1, True)


@sqlite_only
def test_packs_without_their_marker_are_refused_and_a_link_is_no_copy(packed, cli):
    (Path(shutil.copytree(packed, "bare")) / places.MARKER).unlink()
    assert places.MARKER in cli("bodies", "bare", "--drop-damaged").err
    packed.symlink_to(packed.rename("large").absolute())
    assert "Delete" not in cli("bodies", "large").err
