"""`watch` on a changing site, with outages, kills and a redesign.

Run it with `--cycles 300` for the figures in docs/performance.md. It exits 1 if a check fails.
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.commands import Process, wait_for
from support.sites import Reply, Site, page, text

PRODUCTS, PER_PAGE = 12, 5
JOB = """
notify = "${{HOOK_URL}}"
keep = {{ versions = "10s", audit = "1h" }}

[[source]]
start = "{}/list"
follow = "a.item"
rate = "200/s"
revisit = "0.2s"
extract = {{ match = "/p/*", fields.name = "h1", fields.price = "{}" }}
"""


class Shop:
    def __init__(self):
        self.dice, self.prices = random.Random(1), dict.fromkeys(range(PRODUCTS), 1)
        self.price_class, self.is_down = "price", False

    def change(self):
        prices, number = dict(self.prices), self.dice.choice([*self.prices])
        if self.dice.random() < 0.2:
            prices[max(prices) + 1] = 1
            del prices[number]
        else:
            prices[number] += 1
        self.prices = prices

    def __call__(self, visit):
        prices = self.prices
        if self.is_down:
            return Reply(status=502)
        if visit.path == "/list":
            first = int(visit.query.get("from", 0))
            links = "".join(f'<a class="item" href="/p/{n}">{n}</a>' for n in [*prices][first:][:PER_PAGE])
            more = f'<a rel="next" href="?from={first + PER_PAGE}">on</a>' * (first + PER_PAGE < len(prices))
            return page("Shop", body=links + more)
        if (number := int(visit.path.rpartition("/")[2])) not in prices:
            return Reply(status=404)
        return page(str(number), body=f'<h1>{number}</h1><p class="{self.price_class}">{prices[number]}</p>')


class Soak:
    def __init__(self, folder, site, hook):
        self.folder, self.site, self.hook, self.shop = folder, site, hook, Shop()
        site.robots()
        site.otherwise, hook.otherwise = self.shop, text("ok")
        self.index, self.samples, self.faults, self.watch = {}, [], Counter(), None
        self.restart(".price")

    def run(self, cycles):
        last_fault = 0
        for share, step in ((0.3, self.kill), (0.5, self.redesign), (0.6, self.kill), (1, lambda: None)):
            while (done := self.cycles()) < share * cycles:
                self.shop.change()
                self.read()
                self.sample()
                if done - last_fault > cycles / 8:
                    last_fault = done
                    self.outage()
            step()
        self.rest(10)
        self.sample()
        self.read()
        self.watch.terminate()

    def restart(self, selector):
        if self.watch:
            self.watch.kill()
            self.watch.wait()
        self.selector = selector
        (self.folder / "shop.toml").write_text(JOB.format(self.site.url, selector))
        self.watch = Process("watch", "shop.toml", cwd=self.folder, stdout=None, stderr=subprocess.DEVNULL)
        self.rest(2)

    def kill(self):
        self.faults["kills"] += 1
        self.restart(self.selector)

    def outage(self):
        self.faults["outages"] += 1
        self.shop.is_down = True
        time.sleep(3)
        self.shop.is_down = False
        self.rest(2)

    def redesign(self):
        self.shop.price_class = "cost"
        self.rest(20)
        self.restart(".price, .cost")

    def cycles(self):
        if not self.site.pages:
            return 0
        with closing(sqlite3.connect(self.folder / "mannerly.db", timeout=60)) as db:
            return db.execute("SELECT count(judged_at) FROM run").fetchone()[0]

    def rest(self, cycles):
        goal = self.cycles() + cycles
        wait_for(lambda: time.sleep(0.2) or self.cycles() >= goal, 300)

    def sample(self):
        process = psutil.Process(self.watch.pid)
        self.samples.append((self.watch.pid, process.memory_info().rss / 1e6, len(process.open_files())))

    def read(self):
        for row in self.command("export", "--changes", "index").lines:
            if row["change"] == "dropped":
                del self.index[row["url"]]
            else:
                self.index[row["url"]] = row["price"]

    def command(self, *args):
        return Process(*args, cwd=self.folder).finish()


def main(cycles):
    with tempfile.TemporaryDirectory() as folder, Site() as site, Site() as hook:
        os.environ["HOOK_URL"] = f"{hook.url}/hook"
        soak, began = Soak(Path(folder), site, hook), time.monotonic()
        try:
            soak.run(cycles)
            code = soak.watch.wait(30)
        finally:
            soak.watch.kill()
        told = [json.loads(visit.body) for visit in hook.log]
        last = [sample[1:] for sample in soak.samples if sample[0] == soak.watch.pid]
        memory, files = zip(*last, strict=True)
        wanted = {f"{site.url}/p/{number}": str(price) for number, price in soak.shop.prices.items()}
        checks = {
            "it ended with 0": code == 0,
            "no limit was broken": soak.command("audit", "--check").code == 0,
            "the redesign was told once": sum("'price'" in one["text"] for one in told) == 1,
            "the reader has the site's rows": soak.index == wanted,
            "memory is level": memory[-1] < 1.1 * memory[len(memory) // 4],
        }
        print(f"{soak.cycles()} cycles and {len(site.log):,} requests in {time.monotonic() - began:.0f} s")
        print(f"faults: {dict(soak.faults)}; events: {dict(Counter(one['event'] for one in told))}")
        print(f"last process: {memory[0]:.0f} to {memory[-1]:.0f} MB, {min(files)} to {max(files)} files")
        print(*(f"{'yes' if holds else 'NO':5}{name}" for name, holds in checks.items()), sep="\n")
        return not all(checks.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=600)
    sys.exit(main(parser.parse_args().cycles))
