"""Pages that wait for a script."""

import pytest

from mannerly.parse.html import Page
from mannerly.parse.rendered import MARK
from mannerly.parse.stand_ins import is_hollow


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<main><ul></ul><button>Load more</button></main>", True),
        ("<div id=root><p>Loading…</p></div>", True),
        ("<main><p>Sold out</p></main>", False),
        ("<main><img src=tea.png></main>", False),
        (f"<div id=app></div><p>{'A page of its own, with a chat box. ' * 3}</p>", False),
    ],
)
def test_a_hollow_page_has_its_menus_and_an_empty_place(content, expected):
    html = f"<nav>{'<a href=/a>A link of the menu</a>' * 9}</nav>{content}<script src=app.js></script>"
    assert is_hollow(Page(html.encode(), "https://shop.example/")) is expected


@pytest.mark.parametrize(("mark", "expected"), [(MARK, ["/#/t%C3%A9", "/#!b", "/", "/a"]), (b"", ["/a"])])
def test_hash_routes_are_links_only_on_a_rendered_page(mark, expected):
    links = "".join(f'<a href="{href}">' for href in ("#/té", "#!b", "#/", "#top", "/a#top"))
    page = Page(mark + links.encode(), "https://shop.example/")
    assert [page.resolve(href).removeprefix("https://shop.example") for href in page.hrefs()] == expected
