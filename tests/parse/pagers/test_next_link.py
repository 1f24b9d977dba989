import pytest

from mannerly.parse.html import Page
from mannerly.parse.pagers import choose_next, find_next_link

SITE = "https://shop.example"
LAST = 4


def page(markup, at="/list"):
    return Page(markup.encode(), SITE + at, "text/html; charset=utf-8")


def pager(around="{}", back="", current="", number="", on="", off=""):
    """Draws page n of four. `off` stands in for `on` on the last."""

    def draw(n, address):
        row = ((current if m == n else number).format(url=address(m), n=m) for m in range(1, LAST + 1))
        before = back.format(url=address(n - 1), first=address(1)) if n > 1 else ""
        after = (
            on.format(url=address(n + 1), last=address(LAST)) if n < LAST else off.format(url=address(n + 1))
        )
        return around.format(" ".join([before, *row, after]))

    return draw


def counted(pattern, first="/list", start=1, step=1):
    return lambda n: first if n == 1 else pattern.format(start + (n - 1) * step)


QUERY, FOLDER = counted("/list?page={}"), counted("/list/page/{}/", "/list/")
NUMBER = '<a href="{url}">{n}</a>'
ITEM = f"<li>{NUMBER}</li>"
THEMES = {
    "wordpress": (
        FOLDER,
        pager(
            '<nav class="navigation pagination"><div class="nav-links">{}</div></nav>',
            '<a class="prev page-numbers" href="{url}">Previous</a>',
            '<span aria-current="page" class="page-numbers current">{n}</span>',
            NUMBER,
            '<a class="next page-numbers" href="{url}">Next</a>',
        ),
    ),
    "wordpress classic": (
        counted("/?paged={}", "/"),
        pager(
            back='<div class="nav-next"><a href="{url}">Newer posts →</a></div>',
            on='<div class="nav-previous"><a href="{url}">← Older posts</a></div>',
        ),
    ),
    "wordpress kubrick": (
        FOLDER,
        pager(back='<a href="{url}">Next Entries »</a>', on='<a href="{url}">« Previous Entries</a>'),
    ),
    "wordpress blocks": (
        counted("/?query-7-page={}", "/"),
        pager(
            back='<a href="{url}" class="wp-block-query-pagination-previous">Previous Page</a>',
            on='<a href="{url}" class="wp-block-query-pagination-next">Next Page<span>→</span></a>',
        ),
    ),
    "woocommerce": (
        FOLDER,
        pager(
            '<nav class="woocommerce-pagination"><ul>{}</ul></nav>',
            '<li><a class="prev" href="{url}">←</a></li>',
            '<li><span class="current">{n}</span></li>',
            ITEM,
            '<li><a class="next" href="{url}">→</a></li>',
        ),
    ),
    "shopify": (
        QUERY,
        pager(
            '<nav class="pagination"><ul>{}</ul></nav>',
            '<li><a href="{url}" class="pagination__item--next" aria-label="Previous page">'
            "<svg></svg></a></li>",
            '<li><a aria-current="page">{n}</a></li>',
            ITEM,
            '<li><a href="{url}" class="pagination__item--prev" aria-label="Next page"><svg></svg></a></li>',
        ),
    ),
    "magento": (
        counted("/bags.html?p={}", "/bags.html"),
        pager(
            '<ul class="items pages-items">{}</ul>',
            "",
            '<li class="item current"><b>{n}</b></li>',
            ITEM,
            '<li><a class="action next" href="{url}"><span>Page</span><span>Next</span></a></li>',
        ),
    ),
    "drupal": (
        counted("/list?page={}", start=0),
        pager(
            '<nav class="pager"><ul>{}</ul></nav>',
            "",
            f'<li class="is-active">{NUMBER}</li>',
            ITEM,
            '<li class="pager__item--next"><a href="{url}" title="Go to next page">'
            "<span>Next page</span>"
            "››</a></li>"
            '<li class="pager__item--last"><a href="{last}">Last »</a></li>',
        ),
    ),
    "joomla": (
        counted("/list?start={}", start=0, step=10),
        pager(
            '<ul class="pagination">{}</ul>',
            '<li><a href="{url}"><span class="icon-angle-left"></span></a></li>',
            on='<li><a href="{url}"><span class="icon-angle-right"></span></a></li>'
            '<li><a href="{last}"><span class="icon-angle-double-right"></span></a></li>',
        ),
    ),
    "django admin": (
        counted("/list?p={}"),
        pager('<p class="paginator">{} 57 books</p>', "", '<span class="this-page">{n}</span>', NUMBER),
    ),
    "django rest framework": (
        counted("/list?limit=5&offset={}", start=0, step=5),
        pager(
            '<ul class="pagination">{}</ul>',
            '<li><a href="{url}" aria-label="Previous">«</a></li>',
            f'<li class="active">{NUMBER}</li>',
            ITEM,
            '<li><a href="{url}" aria-label="Next">»</a></li>',
            '<li class="disabled"><a href="#" aria-label="Next">»</a></li>',
        ),
    ),
    "kaminari": (
        QUERY,
        pager(
            '<nav class="pagination">{}</nav>',
            '<span class="first"><a href="{first}">« First</a></span>',
            '<span class="page current">{n}</span>',
            f'<span class="page">{NUMBER}</span>',
            '<span class="next"><a href="{url}">Next ›</a></span>'
            '<span class="last"><a href="{last}">Last »</a></span>',
        ),
    ),
    "pagy": (
        QUERY,
        pager(
            '<nav class="pagy">{}</nav>',
            '<a href="{url}">&lt;</a>',
            '<a aria-current="page">{n}</a>',
            NUMBER,
            '<a href="{url}">&gt;</a>',
            '<a aria-disabled="true">&gt;</a>',
        ),
    ),
    "laravel": (
        QUERY,
        pager(
            on='<a class="px-2 disabled:opacity-50" href="{url}" '
            'aria-label="Next &amp;raquo;"><svg></svg></a>'
        ),
    ),
    "bootstrap": (
        QUERY,
        pager(
            '<ul class="pagination">{}</ul>',
            "",
            f'<li class="page-item active">{NUMBER}</li>',
            ITEM,
            '<li class="page-item"><a class="page-link" href="{url}">Next</a></li>',
            '<li class="page-item disabled"><a class="page-link" href="{url}">Next</a></li>',
        ),
    ),
    "hugo": (
        FOLDER,
        pager(
            '<ul class="pagination">{}</ul>',
            '<li><a href="{first}">««</a></li><li><a href="{url}">«</a></li>',
            '<li class="active"><a>{n}</a></li>',
            ITEM,
            '<li><a href="{url}" aria-label="Next">»</a></li>'
            '<li><a href="{last}" aria-label="Last">»»</a></li>',
        ),
    ),
    "jekyll": (
        counted("/page{}/", "/"),
        pager(
            back='<a class="pagination-item newer" href="{url}">Newer</a>',
            on='<a class="pagination-item older" href="{url}">Older</a>',
        ),
    ),
    "ghost": (counted("/page/{}/", "/"), pager(on='<a class="older-posts" href="{url}">Older Posts →</a>')),
    "mediawiki": (
        lambda n: "/wiki/Category:A" if n == 1 else f"/w/index.php?title=Category:A&pagefrom={'B' * n}",
        pager(
            back='(<a href="{url}">previous page</a>)',
            on='(<a href="{url}" title="Category:A">next page</a>)',
        ),
    ),
    "phpbb": (
        counted("/viewforum.php?f=2&start={}", "/viewforum.php?f=2", 0, 25),
        pager(
            '<div class="pagination"><ul>{}</ul></div>', "", '<li class="active"><span>{n}</span></li>', ITEM
        ),
    ),
    "vbulletin": (
        counted("/forumdisplay.php?f=2&order=desc&page={}", "/forumdisplay.php?f=2"),
        pager(
            '<div class="pagenav"><table><tr>{}</tr></table></div>',
            "",
            "<td><strong>{n}</strong></td>",
            f"<td>{NUMBER}</td>",
            '<td><a href="{url}" title="Next Page - Results 21 to 40 of 77">&gt;</a></td>',
        ),
    ),
    "invision": (
        counted("/index.php?/forum/7-tea/page/{}/", "/index.php?/forum/7-tea/"),
        pager(on='<a href="{url}" title="Next page">Next</a>'),
    ),
    "xenforo": (
        counted("/forums/tea.7/page-{}", "/forums/tea.7/"),
        pager(on='<a href="{url}" class="pageNav-jump pageNav-jump--next">Next</a>'),
    ),
    "datasette": (
        counted("/db/t?_next={}", "/db/t", 0, 100),
        pager(on='<p><a href="{url}">Next page</a></p>'),
    ),
    "hacker news": (
        counted("/newest?next={}", "/newest", 47296143, -30),
        pager(on='<a href="{url}" class="morelink">More</a>'),
    ),
    "bare numbers": (counted("/list/{}", "/list/1"), pager(current="<b>{n}</b>", number=NUMBER)),
    "image": (counted("/list_{}.html", "/list.html"), pager(on='<a href="{url}"><img alt="Weiter"></a>')),
    "right to left": (
        lambda n: f"/list?cursor={'x' * n}",
        pager('<div dir="rtl">{}</div>', '<a href="{url}">→</a>', on='<a href="{url}">←</a>'),
    ),
    "unknown language": (QUERY, pager(on='<a class="next" href="{url}">Inayofuata</a>')),
}


@pytest.mark.parametrize("theme", THEMES)
def test_a_pager_is_followed_to_its_end_and_its_selector_holds_on_every_page(theme):
    address, draw = THEMES[theme]
    pages = [page(draw(n, address), address(n)) for n in range(1, LAST + 1)]
    wanted = [*(each.url for each in pages[1:]), None]
    found = [find_next_link(each) for each in pages]
    assert [link and link.url for link in found] == wanted
    assert [choose_next(each, found[0].selector, pages[0].url) for each in pages] == wanted


@pytest.mark.parametrize(
    "label",
    [
        *("Nächste Seite", "Page suivante", "Siguiente »", "Próxima", "Successivo", "Volgende", "Następna"),
        *("Далее", "下一页", "次へ", "次の20件", "다음", "التالي", "הבא", "अगला", "ถัดไป", "İleri", "Next 50"),
        *("Load more", "chevron_right", "NEXT\n  PAGE"),
    ],
)
def test_words(label):
    assert find_next_link(page(f'<a href="?after=k">{label}</a>')).url == f"{SITE}/list?after=k"


@pytest.mark.parametrize(
    ("at", "markup"),
    [
        ("/list", '<a class="next" href="/delivery">Next day delivery</a>'),
        ("/tea/", '<div class="nav-next"><a href="/coffee/">Next</a></div>'),
        ("/?p=12", '<nav class="post-navigation"><a class="next" href="/?p=13">Next post</a></nav>'),
        ("/p/12", '<a class="next" href="/p/13">Blue mug</a>'),
        ("/list", '<div class="carousel"><a class="next" href="?slide=2">Next</a></div>'),
        ("/list", '<a class="next" href="?month=2024-06">Next</a>'),
        ("/2024/05/", '<a class="next" href="/2024/06/">»</a>'),
        ("/list", '<div class="pagination"><a href="?page=9">»</a></div>'),
        ("/list", '<div class="pagination"><a href="?page=1">1</a></div>'),
        ("/list?page=3", '<a class="next" href="?page=2">Next</a>'),
        ("/list?after=b", '<div class="pager"><a href="?before=b">Previous</a></div>'),
        ("/list", '<a href="https://other.example/list?page=2">Next page</a>'),
        ("/forum", '<span class="pagination"><a href="/t/7">1</a> <a href="/t/7?page=2">2</a></span>'),
        ("/list", '<a href="/list?colour=red">More</a> <a href="/about">More</a>'),
    ],
)
def test_what_is_no_pager(at, markup):
    assert find_next_link(page(markup, at)) is None


def test_an_item_is_never_the_pager():
    listing = page('<a href="/list/2">Next</a>')
    assert find_next_link(listing).evidence == ("number in URL", "word")
    assert find_next_link(listing, ["/list/2"]) is None


def test_a_row_with_no_mark_to_select_has_no_selector():
    link = find_next_link(page('1 | <a href="?page=2">2</a> | <a href="?page=3">3</a>'))
    assert (link.url, link.selector) == (f"{SITE}/list?page=2", None)


@pytest.mark.parametrize(
    ("first", "at", "links", "wanted"),
    [
        ("?page=1", "?page=2", {"?page=1": "1", "?page=3": "3"}, "?page=3"),
        ("?page=1", "?page=3", {"?page=9": "9", "?page=2": "2", "?page=4": "4"}, "?page=4"),
        ("?page=1", "?page=4", {"?page=3": "3"}, None),
        ("?page=1", "?page=4", {"?page=2": "2", "?page=3": "3"}, None),
        ("?page=9", "?page=9", {"?page=8": "on"}, "?page=8"),
        ("?page=9", "?page=7", {"?page=8": "8", "?page=6": "6"}, "?page=6"),
        ("", "?c=b", {"?c=a": "‹", "?c=c": "›"}, "?c=c"),
        ("", "/b", {"/a": "Previous", "/c": "Onward"}, "/c"),
    ],
)
def test_the_way_forward_among_the_matches_of_a_selector(first, at, links, wanted):
    markup = "".join(f'<a href="/list{href}">{label}</a>' for href, label in links.items())
    chosen = choose_next(page(markup, f"/list{at}"), "a", f"{SITE}/list{first}")
    assert chosen == (wanted and f"{SITE}/list{wanted}")


def test_the_plain_words_need_no_number_in_the_url():
    assert find_next_link(page('<a href="/list/from/oolong">Next Page</a>')).url == f"{SITE}/list/from/oolong"


def test_a_row_of_ranges():
    row = '<span>1-50</span> <a href="?skip=50">51-100</a> <a href="?skip=100">101-150</a>'
    assert find_next_link(page(row)).url == f"{SITE}/list?skip=50"
