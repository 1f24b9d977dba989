import pytest

from mannerly.parse.html import Page
from mannerly.parse.pagers import signs_of_more, stated_total


def page(markup):
    return Page(markup.encode(), "https://shop.example/list", "text/html; charset=utf-8")


@pytest.mark.parametrize(
    ("markup", "kind", "total"),
    [
        ("<p>Showing 1–20 of 57 results</p>", "range", 57),
        ("<p>Showing <b>1</b> to <b>20</b> of <b>1,057</b> entries</p>", "range", 1057),
        ("<p>Ergebnisse 1 – 20 von 1.057 werden angezeigt</p>", "range", 1057),
        ("<p>Page 1 of 6</p>", "pages", None),
        ("<p>第1页/共6页</p>", "pages", None),
        ("<h3>1,234 rows sorted by name</h3>", "total", 1234),
        ("<p>You've viewed 20 of 57 products</p>", "total", 57),
        ("<button>Load more</button>", "button", None),
        ('<a href="#">Show more products</a>', "button", None),
        ('<nav class="pagination"><button aria-label="Next"></button></nav>', "button", None),
        (
            '<form><input type="hidden" name="page" value="2"><input type="submit" value="Next"></form>',
            "button",
            None,
        ),
        ("""<span>1</span> <a href="javascript:__doPostBack('g','Page$2')">2</a>""", "button", None),
    ],
)
def test_a_sign_of_more(markup, kind, total):
    assert [sign.kind for sign in signs_of_more(page(markup), 20)] == [kind]
    assert stated_total(page(markup)) == total


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Showing 41–57 of 57 results</p><button>Load more</button>",
        "<p>20 products</p><button>Load more</button>",
        "<p>Page 6 of 6</p>",
        "<p>See page 1 of 6 in the leaflet.</p>",
        "<p>2-3 of 50 people agree</p>",
        "<li>31 products</li><li>45 products</li>",
        '<div class="mini-cart">31 items</div>',
        "<p>Showing 1-5 of 57 reviews</p>",
        '<script>"Page 1 of 6"</script>',
        "<button>Show more</button><button>Next</button>",
        "<button disabled>Load more</button>",
        '<div style="display: none"><button>Load more</button></div>',
        '<div class="swiper"><div class="pagination"><button>Next</button></div></div>',
        '<div id="comments"><button>Load more</button></div>',
        '<ul class="pagination"><li><a href="?page=1">1</a><li>2<li><a href="#">Next</a></ul>',
    ],
)
def test_what_raises_no_alarm(markup):
    assert signs_of_more(page(markup), 20) == []


def test_a_bare_total_is_no_sign_until_the_items_are_counted():
    assert signs_of_more(page("<h3>1,234 rows</h3>")) == []
