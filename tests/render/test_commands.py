"""`fetch`, `inspect` and `init` on a page that scripts build."""

import tomllib
from base64 import b64encode
from json import dumps

import pytest

from mannerly.units import Rate
from support.apps import app, load
from support.sites import json, text

pytestmark = pytest.mark.usefixtures("chromium")
TEAS = [
    {"name": f"{name} tea", "price": 5 + n} for n, name in enumerate(["Assam", "Sencha", "Oolong", "Ceylon"])
]
CARD = "`<li class=tea><h2>${one.name}</h2><span class=price>£${one.price}.00</span></li>`"
DRAW = f".then(teas => app.innerHTML = '<ul>' + teas.map(one => {CARD}).join('') + '</ul>')"


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("mannerly.rules.limits.DEFAULT_RATE", Rate(100, 1.0))


def test_fetch_gives_the_text_of_a_route(cli, site):
    site["/"], site["/api"] = (
        app("show([location.hash]);" + load("/api")),
        json(["The ferry leaves at high water."]),
    )
    assert "--render" in cli("fetch", site.url).err
    found = cli("fetch", f"{site.url}/#/tides", "--render", "--json").json
    assert found["url"] == f"{site.url}/#/tides"
    assert "#/tides" in found["text"]
    assert "The ferry leaves at high water." in found["text"]


def test_init_prefers_the_api_that_the_page_calls(cli, site, tmp_path):
    site["/"] = app(f"fetch('/flags'); fetch('/api/teas').then(r => r.json()){DRAW}")
    site["/api/teas"], site["/flags"] = json(TEAS), json([{"flag": "dark"}, {"flag": "wide"}])
    assert "Sencha tea" in cli("init", site.url).out
    [source] = tomllib.loads((tmp_path / "job.toml").read_text())["source"]
    assert (source["kind"], source["start"], source.get("render")) == ("api", [f"{site.url}/api/teas"], None)


def test_init_proposes_rendering_where_there_is_no_api(cli, site, tmp_path):
    site["/"] = app(f"fetch('/teas').then(r => r.text()).then(atob).then(JSON.parse){DRAW}")
    site["/teas"] = text(b64encode(dumps(TEAS).encode()))
    assert "Sencha tea" in cli("init", site.url).out
    [source] = tomllib.loads((tmp_path / "job.toml").read_text())["source"]
    assert (source["render"], "tea" in source["extract"]["each"]) == (True, True)


def test_inspect_names_render_even_without_a_browser(cli, site, monkeypatch):
    monkeypatch.setenv("MANNERLY_BROWSER", "missing")
    site["/"] = app()
    ran = cli("inspect", site.url)
    assert "apt install chromium" in ran.out
    assert f"mannerly crawl {site.url}/ --render" in ran.err
