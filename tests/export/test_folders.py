"""Downloads and Markdown files in a folder."""

from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from multidict import CIMultiDict

import mannerly
from mannerly.export.names import extension_of, file_name, is_file_name
from mannerly.parse import urls
from support.sites import Reply, page

PDF, PNG = Reply(b"%PDF-1.4", type="application/pdf"), Reply(b"\x89PNG", type="image/png")


def held(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).glob("[!.]*/*")}


def test_a_name_is_readable_and_never_changes():
    assert (
        file_name("https://shop.example/img/Th%C3%A9%20vert.JPG?w=9", "jpg")
        == "shop.example/img-Thé-vert-59d005c026f7.jpg"
    )
    assert file_name("https://con.example/", "md") == "_con.example/index-6497b824d002.md"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["a.example", "[::1]:8", "..", "nul", "a" * 63 + ".b" * 60]), st.text())
@example("a.example", "..%2F..%2F..%5Cb.pdf:stream")
@example("a.example", "C:%5C%00" + "한" * 300)
def test_no_url_leaves_the_folder_or_breaks_a_rule_of_windows(host, path):
    name = file_name(urls.resolve(f"http://{host}/{path}") or "http://a.example/", "pdf")
    folder, file = PureWindowsPath(name).parts
    assert is_file_name(name)
    assert len(name.encode()) < 170
    assert not set(folder + file) & set('<>:"/\\|?*\0 ')
    assert folder.strip(".") == folder
    assert folder != "nul"


@pytest.mark.parametrize(
    ("path", "content_type", "disposition", "extension"),
    [
        ("/a.JPEG", "image/jpeg", "", "jpeg"),
        ("/a.exe", "image/png", "", "png"),
        ("/get.php?id=3", "application/pdf", "", "pdf"),
        ("/get.php?id=3", "application/octet-stream", 'attachment; filename="../Année 2.csv"', "csv"),
        ("/data.tar.gz", "application/gzip", "", "tar.gz"),
        ("/notes", "text/plain", "", "txt"),
        ("/a.lnk", "application/octet-stream", "", "bin"),
        ("/v1.2", "", "", "bin"),
    ],
)
def test_the_extension_follows_the_type(path, content_type, disposition, extension):
    headers = CIMultiDict({"Content-Type": content_type, "Content-Disposition": disposition})
    assert extension_of(f"https://a.example{path}", headers) == extension


def test_downloads_are_saved_and_their_rows_name_them(site, crawl, cli):
    site["/"], site["/a.pdf"], site["/A.pdf"] = page("Home", "/a.pdf", "/A.pdf"), PDF, PDF
    crawl(site.url, types=["application/pdf"])
    ran = cli("export", "--files", "deep/saved")
    home, *names = [row["file"] for row in ran.lines]
    assert (home, ran.err) == (None, "Saved 2 downloads in deep/saved.\n")
    assert held("deep/saved") == dict.fromkeys(names, PDF.body)
    assert len({name.lower() for name in names}) == 2
    assert [row["file"] for row in mannerly.rows(files="again")] == [None, *names]


def test_a_products_row_names_the_file_of_its_image(site, crawl, cli):
    site["/tea"], site["/tea.png"] = page("Tea", "/tea.png", body='<img src="tea.png">'), PNG
    crawl(f"{site.url}/tea", types=["image/*"], match="/tea", fields={"image": "img::attr(src)"})
    [row] = cli("export", "--files", "saved").lines
    assert held("saved") == {row["file"]: PNG.body}


def test_the_next_export_deletes_what_was_taken_down_and_nothing_else(site, crawl, cli):
    site["/"], site["/a.pdf"], site["/b.png"] = page("Home", "/a.pdf", "/b.png"), PDF, PNG
    crawl(site.url, types=["*/*"])
    _, gone, kept = (Path("saved", row["file"] or "") for row in cli("export", "--files", "saved").lines)
    (own := kept.with_name("mine-0123456789ab.png")).write_bytes(b"mine")
    before = kept.stat().st_mtime_ns
    assert str(Path("saved").resolve()) in cli("takedown", f"{site.url}/a.pdf", "--reason", "case 1").out
    cli("export", "--files", "saved")
    assert (gone.exists(), own.exists(), kept.stat().st_mtime_ns) == (False, True, before)


def test_each_page_with_text_is_a_markdown_file(site, crawl, cli):
    site["/"], site["/b.png"] = (
        page('Tea: "green"', "/b.png", body="<main><p>Warm the <b>pot</b>.</p></main>"),
        PNG,
    )
    crawl(site.url, types=["image/*"])
    assert cli("export", "-o", "pages/").err == "Wrote 1 page to pages/\n"
    [content] = held("pages").values()
    assert content.decode().startswith(f'---\nurl: "{site.url}/"\ntitle: "Tea: \\"green\\""\n---\n\n')
    assert b"Warm the **pot**." in content


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "pages/", "--since", "1d"], "every page"),
        (["--files", "mannerly.db"], "is a file"),
        (["--files", "saved", "-o", "rows.doc"], "does not say a format"),
    ],
)
def test_bad_usage_writes_nothing(site, crawl, cli, flags, cause):
    site.spread(0)
    crawl(site.url)
    ran = cli("export", *flags)
    assert (ran.code, cause in ran.err, [*Path().glob("*/")]) == (2, True, [])
