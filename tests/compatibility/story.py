"""The crawl that the kept stores hold. Its sites are all one loopback server, reached as a proxy."""

import json
from pathlib import Path

from support.sites import Reply, page, redirect, text, throttle
from support.sites import json as json_reply

STORES = Path(__file__).parent / "stores"
FORMATS = sorted(STORES.iterdir())
SHOP = "http://shop.example"

JOB = """
name = "kept"
contact = "me@example.org"

[[source]]
name = "shop"
start = ["http://shop.example/", "http://closed.example/"]
license = "CC-BY-4.0"
rate = "unlimited"
extract = { match = "/tea/*", fields.name = "title", fields.price = { css = "b", type = "number" } }

[[source]]
name = "orders"
kind = "api"
start = "http://api.example/orders"
paginate = { by = "next", path = "$.next" }
extract = { each = "$.items[*]", fields.id = "$.id" }

[budget.partner]
hosts = ["api.example"]
rate = "unlimited"
quota = "1/36500day"
"""

READINGS = {
    "rows": ["export"],
    "changes": ["export", "--since", "2000-01-01"],
    "audit": ["audit"],
    "check": ["audit", "--check", "--json"],
    "status": ["status", "--json"],
    "denied": ["why", f"{SHOP}/cart", "--json"],
    "removed": ["why", f"{SHOP}/tea/private", "--json"],
}
"""Commands whose JSON is kept beside each store. Later versions must give at least as much."""


def stage(site):
    """A page in each state, a paused host, and a listing that a spent quota has cut."""
    links = ("/tea/1", "/tea/2", "/old", "/tea/private", "/cart", "/missing", "/members", "/a.zip", "/loop")
    routes = {
        "/robots.txt": text("User-agent: *\nDisallow: /cart\nContent-Signal: ai-train=yes\n"),
        "/": page("Shop", *links),
        "/tea/1": [page("Assam", body="<b>$7.50</b>"), page("Assam", body="<b>$8.00</b>")],
        "/tea/2": [throttle(0), page("龙井", body="<b>18.50</b>")],
        "/old": redirect("/tea/3"),
        "/tea/3": page("Sencha", body="<b>11</b><p>" + "Steep it for a minute, well below the boil. " * 3),
        "/tea/private": page("Private", body="<b>1</b>"),
        "/members": Reply("No", 403),
        "/loop": redirect("/loop"),
    }
    for path, reply in routes.items():
        site[SHOP + path] = reply
    site["http://closed.example/"] = Reply("Pay", 402)
    site["http://api.example/orders"] = json_reply({"items": [{"id": 1}, {"id": 2}], "next": "/orders/2"})


def tell(run):
    """Fill a store. `run` takes a command's arguments, and gives its standard output."""
    Path("kept.toml").write_text(JOB)
    run("crawl", "kept.toml")
    run("export")
    run("takedown", f"{SHOP}/tea/private", "--reason", "case 1")
    run("crawl", "kept.toml", "--revisit", "0s")


def read(run):
    return {name: [json.loads(line) for line in run(*args).splitlines()] for name, args in READINGS.items()}
