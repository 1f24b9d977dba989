import gzip

import pytest

from mannerly.parse.media import Kind, download_type, is_download, kind_of, media_type

WARNING = b"<br />\n<b>Deprecated</b>: an old call in <b>/srv/a.php</b> on line <b>8</b><br />\n"
SITEMAP = b'\xef\xbb\xbf\n<?xml version="1.0"?><?xml-stylesheet href="a.xsl"?><!-- <html> --><urlset>'


def test_a_media_type_is_bare_and_in_lower_case():
    labels = [" Text/HTML ; charset=x", "text/html, text/html", "", "charset=utf-8"]
    assert [media_type(label) for label in labels] == ["text/html", "text/html", "", ""]


@pytest.mark.parametrize(
    ("label", "body", "kind"),
    [
        ("text/html", b"hello", Kind.HTML),
        ("text/html", b"", Kind.HTML),
        ("text/html", b"[notice] <p>", Kind.HTML),
        ("text/plain", b"<!DOCTYPE html><p>", Kind.HTML),
        ("", b"<title>x</title>", Kind.HTML),
        ("application/xml", b'<?xml version="1.0"?><html xmlns="">', Kind.HTML),
        ("text/html", SITEMAP, Kind.SITEMAP),
        ("application/gzip", gzip.compress(SITEMAP, mtime=0), Kind.SITEMAP),
        ("application/gzip", gzip.compress(b"https://a.example/\n", mtime=0), Kind.SITEMAP),
        ("", "<s:sitemapindex>".encode("utf-16"), Kind.SITEMAP),
        ("text/xml", b'<!DOCTYPE rss [<!ENTITY a "b">]><rss>', Kind.FEED),
        ("text/html", b"<feed>", Kind.FEED),
        ("text/html", WARNING * 100 + b"<rss>", Kind.FEED),
        ("text/html", WARNING + b'{"a": 1}', Kind.JSON),
        ("text/html", WARNING + b"<p>Hello", Kind.HTML),
        ("text/html", b'cache miss<br><?xml version="1.0"?><urlset>', Kind.SITEMAP),
        ("text/xml", b"cache miss<urlset>", Kind.SITEMAP),
        ("text/html", b'<pre><?xml version="1.0"?><rss>', Kind.HTML),
        ("text/plain", b'Start with <?xml version="1.0"?><rss>', Kind.TEXT),
        ("text/xml", b"<answer><feed/></answer>", Kind.OTHER),
        ("", b'<rdf:RDF xmlns="http://purl.org/rss/1.0/">', Kind.FEED),
        ("application/json", b'{"version": "https://jsonfeed.org/version/1.1"}', Kind.FEED),
        ("text/html", b' {"a": "<p>"}', Kind.JSON),
        ("application/problem+json", b"null", Kind.JSON),
        ("text/plain", b"https://a.example/\n", Kind.TEXT),
        ("text/html", b"https://a.example/\n", Kind.TEXT),
        ("text/html", b"%PDF-1.7", Kind.OTHER),
        ("application/octet-stream", b"\0\1", Kind.OTHER),
        ("application/gzip", b"\x1f\x8bjunk", Kind.OTHER),
        ("text/xml", b"<prices/>", Kind.OTHER),
        ("image/svg+xml", b"<svg>", Kind.OTHER),
    ],
)
def test_content_speaks_before_its_label(label, body, kind):
    assert kind_of(label, body) is kind


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/a.JPG?w=1", "image/jpeg"),
        ("/a-1.2.tar.gz", "application/x-tar"),
        ("/a.pdf;jsessionid=1", "application/pdf"),
        *((path, None) for path in ("/map.xml.gz", "/a.json", "/a.php?f=b.pdf", "/pdf", "/a.zip/", "/v1.2")),
    ],
)
def test_an_extension_marks_a_download(path, expected):
    assert download_type("https://a.zip" + path) == expected


def test_only_a_definite_label_marks_a_download():
    assert all(map(is_download, ["image/x-new", "application/pdf", "text/css", "application/javascript"]))
    assert not any(map(is_download, ["", "application/octet-stream", "application/gzip", "text/xml"]))
