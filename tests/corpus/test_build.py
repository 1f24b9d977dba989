"""Which pages become documents, and what the files say."""

import json
import re
from hashlib import sha256
from pathlib import Path

import duckdb
import pyarrow.dataset
import pytest
import yaml

import mannerly
from mannerly.corpus import shards
from mannerly.corpus.selection import Selection
from support import sites
from support.sites import Reply, page, text


def license_link(terms):
    return f'<link rel="license" href="https://creativecommons.org/licenses/{terms}/4.0/">'


def test_every_stored_page_is_a_document_or_has_a_reason(either_store, cli, site, article, collect, build):
    site.robots("Disallow: /private")
    collect(
        {
            "/a": article("a"),
            "/copy": article("a"),
            "/near": article("a", "<p>Printed today.</p>"),
            "/noai": article("noai", headers={"X-Robots-Tag": "noai"}),
            "/short": page("Short", body="Hello"),
            "/data": sites.json({"a": 1}),
            "/notes": text("Line one\r\n" + article("notes").body.replace("<", " ")),
            "/erased": article("erased"),
        }
    )
    cli("takedown", site.url + "/erased", "--reason", "case 7")
    corpus = build()
    assert corpus.excluded == {
        "/erased": ("takedown", "takedown 1: case 7"),
        "/copy": ("duplicate", f"a copy of {site.url}/a"),
        "/near": ("duplicate", f"a near copy of {site.url}/a"),
        "/noai": ("opt-out", "X-Robots-Tag header: noai"),
        "/short": ("quality", "too short"),
        "/data": ("quality", "neither HTML, PDF nor plain text: application/json"),
    }
    assert list(corpus.kept) == ["/a", "/notes"]
    assert corpus.kept["/notes"]["text"].startswith("Line one\n ")
    document = corpus.kept["/a"]
    assert "Sign in" not in document.pop("text")
    assert document == {
        "id": sha256(f"{site.url}/a".encode()).hexdigest()[:32],
        "url": site.url + "/a",
        "title": "a",
        "author": None,
        "published": None,
        "language": "en",
        "source": "127.0.0.1",
        "fetched_at": next(mannerly.rows())["fetched_at"],
        "sha256": sha256(article("a").body.encode()).hexdigest(),
        "license": "CC-BY-4.0",
        "license_evidence": "the job gives this source's licence as CC-BY-4.0",
        "robots_sha256": sha256(b"User-agent: *\nDisallow: /private\n").hexdigest(),
        "signals": [],
    }
    assert str(Path("out").resolve()) in cli("takedown", site.url + "/a", "--reason", "case 8").out
    assert list(build().kept) == ["/notes"]


def test_a_page_needs_an_accepted_licence(article, collect, build):
    pages = {
        "/open": article("open", head=license_link("by-sa")),
        "/nc": article("nc", head=license_link("by-nc")),
        "/bare": article("bare"),
        "/closed": article("closed", "<p>This article may not be reproduced without permission.</p>"),
    }
    collect(pages, license=None)
    assert build().reasons == dict.fromkeys(["/nc", "/bare", "/closed"], "license")
    assert "were admitted" not in Path("out/README.md").read_text("utf-8")
    corpus = build("--allow-unknown-license", "--licenses", "CC0, CC-BY-NC")
    assert {path: row["license"] for path, row in corpus.kept.items()} == {
        "/nc": "CC-BY-NC-4.0",
        "/bare": None,
    }
    assert "forbids copying" in corpus.excluded["/closed"][1]
    assert "unknown licence were admitted" in Path("out/README.md").read_text("utf-8")


def test_an_empty_corpus_is_written_and_says_what_to_do(cli, article, collect):
    collect({"/a": article("a")}, license=None)
    ran = cli("corpus", "out", "--purpose", "rag")
    assert (ran.code, "the source's `license`" in ran.err) == (3, True)
    assert "cannot load" in ran.err
    assert "cannot load" in Path("out/README.md").read_text()
    assert pyarrow.dataset.dataset("out/data").to_table(columns=["text"]).num_rows == 0


def test_masking_and_filters_are_chosen(article, collect, build):
    note = "ann@example.org, +1 202 555 0143"
    collect({"/a": page(note, body=note), "/blank": page("Blank")})

    def written(*flags):
        corpus = build("--no-quality-filters", *flags)
        assert corpus.excluded == {"/blank": ("quality", "no text")}
        return {corpus.kept["/a"]["text"], corpus.kept["/a"]["title"]}

    assert written() == {"[email], [phone]"}
    assert written("--mask", "phone,card") == {"ann@example.org, [phone]"}
    assert written("--mask", "none") == {note}


def test_pages_that_the_job_or_the_site_no_longer_gives_are_left_out(site, article, collect, build):
    pages = {path: article(path) for path in ("/list", "/p/1", "/p/2")}
    collect(pages)
    before = build().kept["/p/1"]
    collect(pages | {"/p/1": article("new"), "/p/2": Reply(status=451)}, revisit=0, match="/p/*")
    corpus = build()
    assert corpus.reasons == {"/list": "quality", "/p/2": "opt-out"}
    assert corpus.kept["/p/1"]["id"] == before["id"]
    assert corpus.kept["/p/1"]["text"] != before["text"]


def test_ids_are_unique_where_two_sources_have_one_url(cli, site, article, build):
    site["/a"] = [article("one"), article("other")]
    source = f'[[source]]\nstart = "{site.url}/a"\nrate = "unlimited"\nlicense = "MIT"\nname = '
    Path("job.toml").write_text(f'{source}"first"\n{source}"second"')
    cli("crawl", "job.toml")
    corpus = build()
    assert corpus.kept["/a"]["source"] == "first"
    assert corpus.excluded == {"/a": ("duplicate", "an earlier source has this URL too")}


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_shards_load_in_other_tools_and_match_the_manifest(cli, article, collect, monkeypatch, extension):
    monkeypatch.setattr(shards, "GROUP_CHARACTERS", 1)
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 2)
    collect({f"/{number}": article(str(number)) for number in range(5)})

    def files():
        assert cli("corpus", "out", "--purpose", "eval", "--format", extension).code == 0
        return json.loads(Path("out/manifest.json").read_text())["files"]

    listed = files()
    on_disk = {
        file.as_posix()[4:]: sha256(file.read_bytes()).hexdigest() for file in Path("out").rglob("*.*")
    }
    del on_disk["manifest.json"]
    assert {entry["path"]: entry["sha256"] for entry in listed} == on_disk
    assert [entry["documents"] for entry in listed[:-2]] == [2, 2, 1]
    titles = duckdb.sql(f"SELECT title FROM 'out/data/*.{extension}' ORDER BY url").fetchall()
    assert titles == [(str(number),) for number in range(5)]
    table = pyarrow.dataset.dataset("out/data", format=extension.removesuffix("l")).to_table()
    assert (table.num_rows, tuple(table.column_names)) == (5, shards.COLUMNS)
    assert files()[:-1] == listed[:-1]  # all but the card, which has the time


def test_the_card_credits_counts_and_keeps_text_as_text(article, collect, build):
    terms = {"terms": "https://example.org/terms", "terms_reviewed": "2026-01-02"}
    collect({"/a": article("a"), "/b": article("a")}, license="By leave | <b>of</b> [us](x)", **terms)
    build("--offline")
    _, header, body = Path("out/README.md").read_text("utf-8").split("---\n", 2)
    header = yaml.safe_load(header)
    assert (header["license"], header["language"]) == (["other"], ["en"])
    assert header["configs"][0]["data_files"] == [{"split": "train", "path": "data/*.jsonl"}]
    assert tuple(feature["name"] for feature in header["dataset_info"]["features"]) == shards.COLUMNS
    assert r"| 1 | By leave \| \<b\>of\</b\> \[us\](x) | https://example.org/terms | 2026-01-02 |" in body
    assert "| duplicate | 1 |" in body
    assert "| tdmrep.json was never read (built offline) | 1 |" in body
    assert re.search(r"Fetched:\*\* 20\S+Z to 20\S+Z", body)


def test_a_takedown_during_the_build_keeps_its_page_out(spawn, site, article, collect, build, monkeypatch):
    collect({"/a": article("a"), "/b": article("b")})
    documents, takedowns = Selection.documents, [site.url + "/a"]

    def overtaken(*args):
        yield from documents(*args)
        while takedowns:
            assert spawn("takedown", takedowns.pop(), "--reason", "late").finish().code == 0

    monkeypatch.setattr(Selection, "documents", overtaken)
    corpus = build()
    assert (list(corpus.kept), corpus.reasons) == (["/b"], {"/a": "takedown"})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--purpose train|eval|rag|search"),
        (["--purpose", "fun"], "Choose from: train"),
        (["--purpose", "rag", "--format", "csv"], "Choose from: parquet"),
        (["--purpose", "rag", "--mask", "names"], "Choose from: email"),
        (["--purpose", "rag", "--licenses", ","], "--licenses is empty"),
        (["--purpose", "rag", "--workers", "0"], "workers must be"),
        (["--purpose", "rag"], "There is no store"),
    ],
)
def test_bad_usage_is_explained_and_leaves_nothing(cli, tmp_path, flags, message):
    ran = cli("corpus", "out", *flags)
    assert (ran.code, message in ran.err, list(tmp_path.iterdir())) == (2, True, [])


def test_the_similarity_from_which_texts_are_copies_can_be_set(article, collect, build, cli):
    more = "<p>" + " ".join(f"harbour {word}" for word in "abcdefghijklmnopqrstuvwxyz") + "</p>"
    collect({"/a": article("a"), "/near": article("a", "<p>Printed.</p>"), "/far": article("a", more)})
    left_out = [[*build(*flags).reasons] for flags in (["--similarity", "1"], [], ["--similarity", "0.6"])]
    assert left_out == [[], ["/near"], ["/near", "/far"]]
    assert "from 0.5 to 1" in cli("corpus", "out", "--purpose", "rag", "--similarity", "85").err


def test_a_link_to_a_software_licence_is_evidence_and_grants_only_if_it_is_marked(article, collect, build):
    link = (
        '<footer>Built with <a {} href="https://opensource.org/license/bsd-3-clause">free code</a></footer>'
    )
    collect(
        {"/a": article("a", link.format("")), "/b": article("b", link.format("rel=license"))}, license=None
    )
    corpus = build("--licenses", "BSD-3-Clause")
    assert [*corpus.kept] == ["/b"]
    assert "it links to BSD-3-Clause (https://opensource.org/" in corpus.excluded["/a"][1]
