"""The command that has each crawler write the URL and title of a site's pages to rows.jsonl."""

import shlex
import subprocess
import sys
import time
import venv
from functools import cache

from rig import ROOT
from rig.meter import MANNERLY, environment

PEERS = ROOT / "benchmarks" / "peers"
ROWS = "rows.jsonl"
CONNECTIONS = 32

FLAT_OUT = ("--rate", "unlimited", "--per-host", str(CONNECTIONS))


@cache
def peers_python():
    home = ROOT / ".venv" / "peers"
    if not (home / "bin" / "scrapy").exists():
        venv.create(home, with_pip=True)
        install = ["-m", "pip", "install", "--quiet", "--requirement", PEERS / "requirements.txt"]
        subprocess.run([home / "bin" / "python", *install], check=True)
    return home / "bin" / "python"


def mannerly(url, *flags):
    return (*MANNERLY, "crawl", url, "--output", ROWS, *flags)


def mannerly_markdown(url):
    steps = (
        (*MANNERLY, "crawl", url, *FLAT_OUT),
        (*MANNERLY, "export", "--text", "markdown", "--output", ROWS),
    )
    return ("sh", "-c", " && ".join(map(shlex.join, steps)))


def scrapy(url, manner):
    return (peers_python(), PEERS / "with_scrapy.py", url, manner)


def crawlee(url, manner):
    return (peers_python(), PEERS / "with_crawlee.py", url, manner)


def bare_loop(url):
    return (sys.executable, PEERS / "bare_loop.py", url)


def run(command, folder, site, kills, timeout=None):
    """Its exit code. First it is killed each time that the site's log reaches a length in `kills`."""
    quietly = {"cwd": folder, "env": environment(), "stderr": subprocess.DEVNULL}
    for length in kills:
        with subprocess.Popen(command, **quietly) as doomed:
            while len(site.log) < length and doomed.poll() is None:
                time.sleep(0.005)
            doomed.kill()
    return subprocess.run(command, timeout=timeout, **quietly).returncode
