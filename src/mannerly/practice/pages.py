"""The practice shop's products and pages. No image, script or style sheet is loaded beside a page."""

import json
from dataclasses import dataclass
from html import escape

NAME = "The Patient Teapot"
PER_PAGE = 5
PER_API_PAGE = 10

_STYLE = """
:root { color-scheme: light dark; --accent: light-dark(#22694c, #86d3ae); --line: #8884 }
body { font: 1.05rem/1.6 system-ui, sans-serif; max-width: 40rem; margin: 0 auto; padding: 0 1.25rem;
       background: light-dark(#fbf9f4, #1a1c1a) }
header, nav, li { display: flex; justify-content: space-between; gap: 1rem; padding: .9rem 0 }
header, li { border-bottom: 1px solid var(--line) }
h1, header { font-family: Georgia, serif }
a { color: var(--accent); text-underline-offset: .2em }
ul { padding: 0 }
small { display: block }
small, footer { opacity: .75 }
.price { font-size: 1.6rem; color: var(--accent) }
footer { margin: 3rem 0; font-size: .85rem }
"""


@dataclass(frozen=True, slots=True)
class Product:
    number: int
    name: str
    price: float
    description: str

    @property
    def path(self) -> str:
        return f"/product/{self.number}"

    @property
    def sku(self) -> str:
        return f"TEA-{self.number:03}"

    @property
    def price_tag(self) -> str:
        return f"${self.price:,.2f}"


_STOCK = [
    ("Assam Breakfast", 7.50, "Malty and strong enough to stand up to milk."),
    ("Darjeeling First Flush", 14.00, "The spring picking: pale, brisk and floral."),
    ("Earl Grey", 8.25, "Black tea scented with oil of bergamot."),
    ("Lapsang Souchong", 9.75, "Dried over pine fires, and it shows."),
    ("Dragon Well 龙井", 18.50, "Flat, pan-fired leaves with a taste of chestnut."),
    ("Sencha", 11.00, "Steamed green tea. Let the water cool first."),
    ("Genmaicha", 8.90, "Green tea with toasted rice, for late afternoons."),
    ("Ceremonial Matcha", 29.00, "Shade-grown and ground on stone."),
    ("Jasmine Pearls", 16.40, "Rolled by hand; they open in the cup."),
    ("Milk Oolong", 15.20, "Creamy by nature, and good for four infusions."),
    ("Aged Pu-erh Cake", 64.00, "Ten years old, dark and earthy."),
    ("Silver Needle", 24.75, "Nothing but buds, dried in the sun."),
    ("Masala Chai", 7.95, "Ginger, cardamom and clove. Simmer it in milk."),
    ("Rooibos & Honeybush", 6.50, "Sweet, red and free of caffeine."),
    ("Thé à la Menthe", 6.95, "Gunpowder tea and spearmint. Pour from a height."),
    ("Chamomile Flowers", 5.80, "Whole heads, for the last cup of the day."),
    ("Cast-Iron Teapot", 58.00, "Keeps four cups hot for most of an hour."),
    ("Porcelain Gaiwan", 19.50, "A bowl, a lid and a saucer."),
    ("Bamboo Whisk", 13.25, "Eighty tines, cut from a single piece."),
    ("Gooseneck Kettle", 72.00, "Pours slowly, and exactly where you aim it."),
    ("Sand Timer", 9.00, "Three minutes. Some things should not be hurried."),
    ("Linen Tea Towel", 12.00, "Softer with every wash."),
    ("Silver Samovar", 1249.00, "Serves forty guests, one at a time."),
]
PRODUCTS = tuple(Product(number, *details) for number, details in enumerate(_STOCK, 1))
LAST_PAGE = -(-len(PRODUCTS) // PER_PAGE)


def robots_txt(crawl_delay: float | None) -> str:
    return "User-agent: *\nDisallow: /cart\n" + (f"Crawl-delay: {crawl_delay:g}\n" if crawl_delay else "")


def catalogue() -> dict[str, str]:
    """Every page, by its path and query."""
    return {
        **{f"/products?page={number}": _listing(number) for number in range(1, LAST_PAGE + 1)},
        **{product.path: _product(product) for product in PRODUCTS},
        "/products": _listing(1),
        "/cart": notice(
            "Your cart", "It is empty. People are welcome here; robots.txt asks crawlers to stay out."
        ),
    }


def api() -> dict[str, str]:
    """The products again, as JSON behind a cursor. No page links to them."""
    responses = {}
    for first in range(0, len(PRODUCTS), PER_API_PAGE):
        end = first + PER_API_PAGE
        items = [{"sku": one.sku, "name": one.name, "price": one.price} for one in PRODUCTS[first:end]]
        cursor = PRODUCTS[end].sku if end < len(PRODUCTS) else None
        target = f"/api/products?cursor={PRODUCTS[first].sku}" if first else "/api/products"
        responses[target] = json.dumps({"items": items, "cursor": cursor, "total": len(PRODUCTS)})
    return responses


def notice(title: str, text: str) -> str:
    return _page(title, f"<p>{escape(text)}</p>")


def _listing(number: int) -> str:
    items = "\n".join(
        f'<li><span><a href="{product.path}">{escape(product.name)}</a>'
        f"<small>{escape(product.description)}</small></span> {product.price_tag}</li>"
        for product in PRODUCTS[(number - 1) * PER_PAGE : number * PER_PAGE]
    )
    before = f'<a rel="prev" href="/products?page={number - 1}">Previous</a>' if number > 1 else ""
    after = f'<a rel="next" href="/products?page={number + 1}">Next</a>' if number < LAST_PAGE else ""
    return _page(
        f"Teas and teaware, page {number} of {LAST_PAGE}",
        f'<ul class="products">\n{items}\n</ul>\n<nav><span>{before}</span><span>{after}</span></nav>',
    )


def _product(product: Product) -> str:
    facts = {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": product.name,
        "sku": product.sku,
        "description": product.description,
        "offers": {"@type": "Offer", "price": f"{product.price:.2f}", "priceCurrency": "USD"},
    }
    return _page(
        product.name,
        f'<p class="description">{escape(product.description)}</p>\n'
        f'<p class="price">{product.price_tag}</p>\n'
        f'<p><small>Item <span class="sku">{product.sku}</span></small></p>\n'
        f'<script type="application/ld+json">{json.dumps(facts, ensure_ascii=False)}</script>',
    )


def _page(title: str, content: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} · {NAME}</title>
<link rel="icon" href="data:,">
<style>{_STYLE}</style>
<header><a href="/products?page=1">{NAME}</a> <a href="/cart">Cart</a></header>
<main>
<h1>{escape(title)}</h1>
{content}
</main>
<footer>Mannerly's practice shop. Nothing here is for sale.</footer>
</html>
"""
