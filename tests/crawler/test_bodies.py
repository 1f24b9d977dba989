"""From bytes on the wire to rows: charsets, content codings, JSON-LD and keys."""

import gzip
import threading
import zlib

import brotli
import zstandard

from mannerly.crawler.reader import Reader
from mannerly.gate.send import LARGE_BODY
from support.sites import Reply, cut, page

WHOLE = b"<p>one</p><title>whole</title>"
CHINESE = "<title>商品目录</title>" + "<p>今天的价格已经更新，欢迎选购。" * 9


def serve(site, replies):
    site["/"] = page("Home", *(f"/p/{number}" for number in range(len(replies))))
    for number, reply in enumerate(replies):
        site[f"/p/{number}"] = reply
    return site.url, "--match", "/p/*"


def test_text_is_decoded_as_a_browser_would(site, crawl):
    cases = [
        ("價格", "gb2312", "<title>價格</title>".encode("gbk")),
        ("똠얌", "euc-kr", "<title>똠얌</title>".encode("cp949")),
        ("①髙", "shift_jis", "<title>①髙</title>".encode("cp932")),
        ("café", "windows-1251", "<title>café</title>".encode("utf-8-sig")),
        ("Ωμέγα", None, "<title>Ωμέγα</title>".encode("utf-16")),
        ("Köln €", None, "<meta charset=latin1><title>Köln €</title>".encode("cp1252")),
        ("Привет", "utf-8", "<meta charset=koi8-r><title>Привет</title>".encode("koi8-r")),
        ("商品目录", None, CHINESE.encode("gbk")),
    ]
    replies = [Reply(body, type=f"text/html; charset={label}" if label else None) for _, label, body in cases]
    titles = [title for title, _, _ in cases]
    job = serve(site, replies)
    assert [row["title"] for row in crawl(*job).rows] == titles
    assert [row["name"] for row in crawl(*job, "--field", "name=title").rows] == titles


def test_a_legacy_pages_query_is_sent_in_its_encoding(site, crawl):
    site["/"] = Reply('<a href="/書?q=書">'.encode("shift_jis"), type="text/html; charset=shift_jis")
    crawl(site.url)
    assert site.targets == ["/", "/%E6%9B%B8?q=%8F%91"]


def test_every_coding_gives_the_same_body(site, crawl):
    codings = [
        (None, WHOLE),
        ("gzip", gzip.compress(WHOLE[:10]) + gzip.compress(WHOLE[10:])),
        ("X-GZIP", gzip.compress(WHOLE)),
        ("deflate", zlib.compress(WHOLE)),
        ("deflate", zlib.compress(WHOLE)[2:-4]),
        ("br", brotli.compress(WHOLE)),
        ("zstd", zstandard.compress(WHOLE)),
        ("gzip, br", brotli.compress(gzip.compress(WHOLE))),
        ("utf-8", WHOLE),
        ("gzip", WHOLE),
    ]
    done = crawl(
        *serve(site, [Reply(body, headers={"Content-Encoding": name}) for name, body in codings]), code=3
    )
    assert "10 URLs with the same body" in done.err
    assert done.column("title") == ["whole"] * len(codings)
    assert len(set(done.column("sha256"))) == 1


def test_a_part_is_never_taken_for_the_whole(site, crawl):
    part = b"<title>part</title>"
    halves = [
        cut(part),
        Reply(gzip.compress(part + bytes(range(256)))[:-30], headers={"Content-Encoding": "gzip"}),
    ]
    assert crawl(*serve(site, [[half, Reply(WHOLE)] for half in halves])).column("title") == ["whole"] * 2


def test_a_body_too_large_costs_only_itself(site, crawl):
    packed = Reply(gzip.compress(b" " * 5_000_000), headers={"Content-Encoding": "gzip"})
    streamed = Reply([b"<p>" * 10_000] * 100)
    done = crawl(*serve(site, [packed, streamed, Reply(WHOLE)]), "--max-size", "100KB", code=3)
    assert (done.targets, len(site.pages)) == (["/p/2"], 4)


def test_fields_come_from_json_ld_and_a_key_keeps_one_row(site, crawl):
    def product(sku, price):
        data = f'{{"@type": "Product", "sku": "{sku}", "offers": [{{"price": {price}}},]}}'
        graph = f'{{"@graph": [{{"@type": "WebSite"}}, {data}]}}'
        return page(sku, head=f'<script type="application/ld+json">{graph}</script>')

    job = serve(site, [product("A", '"1299.50"'), product("B", 20), product("A", '"1299.50"')])
    done = crawl(
        *job, "--field", "sku:jsonld=$.sku", "--field", "price:number:jsonld=$..price", "--key", "sku"
    )
    assert [(row["sku"], row["price"]) for row in done.rows] == [("A", 1299.5), ("B", 20)]


def test_a_large_page_is_read_off_the_loop_and_gives_its_links(site, crawl, monkeypatch):
    threads, body = {}, Reader.body

    def noted(reader, headers, content):
        threads[len(content) > LARGE_BODY] = threading.current_thread().name
        return body(reader, headers, content)

    monkeypatch.setattr(Reader, "body", noted)
    site["/"], site["/a"] = page("Large", "/a", body="<p>words" * 100_000), page("Small")
    assert crawl(site.url).targets == ["/", "/a"]
    assert threads[True] != threads[False]
