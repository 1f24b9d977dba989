import pytest

from mannerly.parse.html import Page
from mannerly.parse.pagers import are_alike, shape_of

ITEMS = (
    '<h1>Tea</h1><ul class="grid">' + '<li class="item"><a><img></a><p class="price">3</p></li>' * 9 + "</ul>"
)


def bare(title, content):
    return shape_of(
        Page(f"<title>{title}</title>{content}".encode(), "https://shop.example/", "text/html; charset=utf-8")
    )


def themed(title, content):
    header = '<header class="top"><nav class="menu"><a>Home</a><a>Log in</a></nav></header>'
    return bare(f"{title} | The Shop", f"{header}<main>{content}</main><footer><p>Since 1990</p></footer>")


@pytest.mark.parametrize(
    ("later", "is_alike"),
    [
        (themed("Tea, page 2", ITEMS), True),
        (themed("Archive", ITEMS.replace("Tea", "Archive")), True),
        (themed("Tea, page 7", "<h1>Tea</h1><p>No products were found.</p>"), True),
        (themed("Tea", "<h1>Something went wrong</h1>"), False),
        (themed("Tea", '<form><input type="password"></form>'), False),
        (themed("Huolto", "<h1>Palaamme pian</h1><p>Kiitos</p>"), False),
        (bare("502 Bad Gateway", "<center><h1>502 Bad Gateway</h1></center><hr>"), False),
        (bare("", "Could not connect"), False),
        (bare("", ""), False),
    ],
)
def test_a_later_page(later, is_alike):
    assert are_alike(themed("Tea", ITEMS), later) is is_alike


def test_a_listing_about_trouble_is_like_itself():
    assert are_alike(themed("Error reports", ITEMS), themed("Error reports 2", ITEMS))


def test_a_shape_is_short_however_long_the_page():
    assert len(themed("Tea " * 500, ITEMS * 500)) <= 104
