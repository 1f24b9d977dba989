"""Photograph the dashboard during a real crawl: `PYTHONPATH=tests python -m dashboard.screenshots FOLDER`.

The crawl's two exits are loopback servers that answer for every .example host themselves.
FOLDER/dashboard.png, reduced to 256 colours, is the manual's picture; the others show the style.
"""

import random
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from dashboard.chromium import DESKTOP, PHONE, chromium

from support.commands import Process, wait_for
from support.sites import Reply, Site, page, text, throttle

SECONDS = 55
ITEMS = {"garden": 150, "api": 90}
JOB = """
contact = "https://example.org/bot"
egress = [{{ name = "eu-1", proxy = "{}", region = "eu" }}, {{ name = "eu-2", proxy = "{}", region = "eu" }}]
budget.partner = {{ hosts = ["api.partner.example"], rate = "3/s", quota = "60/h" }}

[[source]]
name = "shops"
start = ["http://books.example/", "http://tools.example/", "http://outlet.example/"]
rate = "5/s"

[[source]]
name = "others"
start = ["http://garden.example/", "http://api.partner.example/"]
rate = "3/s"
"""


class Web:
    """One shop has a Crawl-delay, one throttles now and then, and one puts up a challenge."""

    def __init__(self):
        self._dice = random.Random(1)

    def __call__(self, visit):
        url = urlsplit(visit.target)
        name, delay = url.hostname.partition(".")[0], self._dice.lognormvariate(-2.7, 0.4)
        if url.path == "/robots.txt":
            return text("User-agent: *\nDisallow: /cart\n" + "Crawl-delay: 2\n" * (name == "garden"))
        if url.path == "/":
            return page(name, "/cart", *(f"/item/{n}" for n in range(ITEMS.get(name, 420))))
        number = int(url.path.rpartition("/")[2])
        if name == "tools" and number % 45 == 44:
            return throttle(4)
        if name == "outlet" and number == 150:
            return Reply("Just a moment", 403, {"cf-mitigated": "challenge"})
        return Reply(status=404) if number % 37 == 20 else page(visit.target, delay=delay)


def main(folder):
    folder.mkdir(parents=True)
    with Site() as one, Site() as other, chromium() as browser:
        one.otherwise = other.otherwise = Web()
        (folder / "prices.toml").write_text(JOB.format(one.url, other.url))
        with Process("crawl", "prices.toml", "--workers", 2, cwd=folder, stderr=subprocess.DEVNULL) as crawl:
            wait_for(lambda: one.log or other.log)
            with Process("serve", "--port", 0, cwd=folder) as serve:
                url = serve.stdout.readline().strip()
                time.sleep(SECONDS)
                photograph(browser, url, folder)
            crawl.terminate()
            crawl.wait()


def photograph(browser, url, folder):
    for name, viewport, scheme in (
        ("light", DESKTOP, "light"),
        ("dark", DESKTOP, "dark"),
        ("phone", PHONE, "light"),
    ):
        tab = browser.new_page(viewport=viewport, color_scheme=scheme)
        tab.goto(url)
        if name == "light":
            box = tab.locator("#budgets").bounding_box()
            top = {"x": 0, "y": 0, "width": viewport["width"], "height": box["y"] + box["height"] + 15}
            tab.screenshot(path=folder / "dashboard.png", full_page=True, clip=top)
        tab.screenshot(path=folder / f"{name}.png", full_page=True)
        tab.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
