"""Time, CPU and requests per rendered page, beside the peers, on a React application behind nginx.

It needs nginx, npm and Chromium. No browser is downloaded, and none can look up a name.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
from rig import crawlers
from rig.meter import environment
from rig.output import heading, lines_in, row, scratch

from support.servers import Nginx

AT_ONCE = 2
LONGEST_RUN = 1800
PACKAGES = ("react@18.3.1", "react-dom@18.3.1", "react-router-dom@6.30.6", "esbuild@0.28.2")
SHELL = (
    '<!doctype html><title>Teas</title><link rel="stylesheet" href="/assets/shop.css">'
    '<div id="root"></div><script src="/assets/shop.js"></script>'
)
ROUTES = "location /tea/ { try_files /index.html =404; } location /assets/ { expires 1y; }"
TYPES = (
    "types { text/html html; text/css css; text/javascript js; application/json json; image/svg+xml svg; }"
)


def build(folder, pages):
    site = folder / "site"
    shutil.copy(Path(__file__).parent / "rig" / "shop.jsx", folder)
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--prefix", folder, *PACKAGES], check=True)
    bundle = ["shop.jsx", "--bundle", "--minify", "--jsx=automatic", "--outfile=site/assets/shop.js"]
    subprocess.run(
        [folder / "node_modules/.bin/esbuild", *bundle, "--log-level=error"], cwd=folder, check=True
    )
    (site / "index.html").write_text(SHELL)
    (site / "assets" / "shop.css").write_text("main { max-width: 40em; margin: auto }")
    for part in ("api", "photos"):
        (site / part).mkdir()
    for number in range(pages):
        notes = [
            f"Note {line} on tea {number}: it is picked in spring, and dried in the sun."
            for line in range(20)
        ]
        related = sorted({(10 * number + step) % pages for step in range(1, 11)})
        tea = {"name": f"Tea {number}", "notes": notes, "related": related}
        (site / "api" / f"{number}.json").write_text(json.dumps(tea))
        (site / "photos" / f"{number}.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    return site


def browser_for_peers(folder):
    """The same Chromium, kept from calling its makers."""
    program = folder / "chromium"
    rules = shlex.quote("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(shutil.which("chromium"))} {rules} "$@"\n')
    program.chmod(0o755)
    return program


def watch(command, folder, *, with_memory):
    """Its seconds, the CPU seconds of all its processes, and their megabytes at each look."""
    began, cpu, megabytes = time.monotonic(), {}, []
    with (folder / "output.log").open("w") as log:
        crawler = psutil.Popen(list(map(str, command)), cwd=folder, env=environment(), stdout=log, stderr=log)
        while crawler.poll() is None:
            if time.monotonic() - began > LONGEST_RUN:
                crawler.kill()
            size = 0
            for process in [crawler, *crawler.children(recursive=True)]:
                with suppress(psutil.Error):
                    times = process.cpu_times()
                    cpu[process.pid] = times.user + times.system
                    size += process.memory_full_info().pss if with_memory else 0
            megabytes.append(size / 1e6)
            time.sleep(1 if with_memory else 0.1)
    return time.monotonic() - began, sum(cpu.values()), megabytes


def once(command, server, pages, *, with_memory=False):
    with scratch() as folder:
        before = len(server.log)
        seconds, cpu, megabytes = watch(command, folder, with_memory=with_memory)
        rows = (folder / crawlers.ROWS).read_text().splitlines() if lines_in(folder / crawlers.ROWS) else []
        if {json.loads(line)["name"] for line in rows} != {f"Tea {number}" for number in range(pages)}:
            raise SystemExit((folder / "output.log").read_text()[-3000:])
        return seconds / pages * 1000, cpu / pages * 1000, len(server.log) - before, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="only Mannerly's memory, by fifths of the run")
    parser.add_argument("--peers", help="a Python that has them; default: .venv/peers")
    args = parser.parse_args()
    with scratch() as folder, Nginx(build(folder, args.pages), server=TYPES + ROUTES) as server:
        start, browser = f"{server.url}/tea/0", browser_for_peers(folder)
        flags = "--render", "--field", "name=h1", "--rate", "unlimited", "--concurrency", AT_ONCE
        commands = {"Mannerly": crawlers.mannerly(start, *flags, "--per-host", AT_ONCE)}
        if args.memory:
            *_, sizes = once(commands["Mannerly"], server, args.pages, with_memory=True)
            fifths = [sizes[len(sizes) * n // 5 : len(sizes) * (n + 1) // 5] for n in range(5)]
            print("Median MB of all processes (PSS):", *(f"{statistics.median(one):.0f}" for one in fifths))
            return
        python = args.peers or crawlers.peers_python()
        for name, script in (
            ("Crawlee", "rendering_crawlee.py"),
            ("scrapy-playwright", "rendering_scrapy.py"),
        ):
            commands[name] = python, crawlers.PEERS / script, start, browser, AT_ONCE
        runs = {name: [] for name in commands}
        for _ in range(args.rounds):  # in turn, so that a busy machine slows all alike
            for name, command in commands.items():
                runs[name].append(once(command, server, args.pages)[:3])
                print(
                    name,
                    *(f"{one:.0f}" for one in runs[name][-1]),
                    f"load {os.getloadavg()[0]:.1f}",
                    flush=True,
                )
    heading("Crawler", "ms a page", "CPU ms a page", "Requests")
    for name, results in runs.items():
        row(name, *(f"{statistics.median(column):.0f}" for column in zip(*results, strict=True)))


if __name__ == "__main__":
    main()
