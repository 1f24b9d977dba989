"""A takedown's text does not come back in other bytes."""

import sys

from mannerly.corpus.selection import Selection

PRINTED = "<p>Printed.</p>"
ADDRESSES = "".join(f"<p>Write to ann{n}@mail.example.org.</p>" for n in range(9))


def take_down(cli, url, *flags):
    return cli("takedown", url, "--reason", "case 1", "--json", *flags).json


def test_the_receipt_lists_them_and_every_later_corpus_leaves_them_out(
    either_store, site, article, collect, build, cli
):
    pages = {"/print": article("a", ADDRESSES + PRINTED), "/a": article("a", ADDRESSES), "/b": article("b")}
    collect(pages)
    assert [*build().kept] == ["/print", "/b"]
    for flags in (["--dry-run"], [], []):
        receipt = take_down(cli, f"{site.url}/a", *flags)
        assert (receipt["near_copies"], receipt["unchecked"]) == ([f"{site.url}/print"], [])
        assert [one["kind"] for one in receipt["deliveries"]] == ["corpus"]
    collect(pages | {"/mirror": article("a", f"{ADDRESSES}<!-- later -->")})
    corpus = build("--similarity", "1")
    assert [*corpus.kept] == ["/b"]
    assert corpus.excluded["/mirror"] == ("takedown", "a near copy of a page that takedown 1 erased")


def test_a_takedown_during_a_build_reaches_the_copy_that_it_kept(
    site, article, collect, build, cli, monkeypatch
):
    collect({"/print": article("a", PRINTED), "/a": article("a"), "/b": article("b")})
    documents = Selection.documents

    def overtaken(*args):
        yield from documents(*args)
        take_down(cli, f"{site.url}/a")

    monkeypatch.setattr(Selection, "documents", overtaken)
    assert [*build().kept] == ["/b"]


def test_the_same_host_is_compared_first_and_the_rest_is_counted(
    site, new_site, article, collect, crawl, cli, monkeypatch
):
    monkeypatch.setattr("mannerly.takedown.near_copies.MOST_COMPARED", 1)
    (other := new_site())["/"] = article("a", "<!-- mirror -->")
    crawl(other.url)
    collect({"/a": article("a"), "/print": article("a", PRINTED)})
    receipt = take_down(cli, f"{site.url}/a")
    assert receipt["near_copies"] == [f"{site.url}/print"]
    assert receipt["unchecked"][0].startswith("1 more page went uncompared")


def test_without_the_extra_pages_are_erased_and_the_receipt_says_what_it_lacks(
    site, article, collect, cli, monkeypatch
):
    collect({"/a": article("a")})
    monkeypatch.setitem(sys.modules, "rensa", None)
    receipt = take_down(cli, f"{site.url}/a")
    assert (receipt["bodies"], cli("export").lines) == (1, [])
    assert "needs the extra 'corpus'" in receipt["unchecked"][0]
