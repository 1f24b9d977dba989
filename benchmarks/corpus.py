"""CPU time and memory of `mannerly corpus` as the store grows.

python benchmarks/corpus.py [PAGES ...]

Each size gets a fresh SQLite store, filled from a generated WARC file. One page in ten is a near copy, and
one in a hundred an article, which the model reads. The pages are short, so that a cost which grows with
their number is not hidden behind the cost of reading each.
"""

import io
import json
import random
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from warcio import StatusAndHeaders, WARCWriter

import mannerly

SIZES = (10_000, 100_000)
HOSTS = 100
WORDS = re.findall(r"[a-z]+", (Path(__file__).parent.parent / "LICENSE").read_text())


def html(number: int) -> bytes:
    is_copy, is_article = number % 10 == 9, number % 100 == 0
    pick = random.Random(number - is_copy).choices
    text = "".join(f"<p>{' '.join(pick(WORDS, k=45)).capitalize()}.</p>" for _ in range(1 + 3 * is_article))
    text += "<p>Printed today.</p>" * is_copy
    content = f"<article>{text}</article>" if is_article else f'<div class="theme-doc-markdown">{text}</div>'
    return f"<!doctype html><title>Page {number}</title><nav><a href=/>Home</a></nav>{content}".encode()


def fill(folder: Path, pages: int) -> None:
    with (folder / "pages.warc").open("wb") as file:
        writer = WARCWriter(file, gzip=False)
        for number in range(pages):
            headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
            url, body = f"https://site{number % HOSTS}.example/{number}", html(number)
            writer.write_record(
                writer.create_warc_record(url, "response", io.BytesIO(body), len(body), http_headers=headers)
            )
    (folder / "job.toml").write_text('[[source]]\nkind = "warc"\nstart = "pages.warc"\nlicense = "CC0-1.0"\n')
    mannerly.crawl(folder / "job.toml", store=folder / "store.db")


def measure(folder: Path) -> tuple[float, float, int, int]:
    """The CPU seconds of all processes and of the first, and the peak memory of the first and of a worker."""
    command = [sys.executable, "-m", "mannerly", "corpus", "out", "--purpose", "train", "--store", "store.db"]
    seconds: dict[int, float] = {}
    peaks: dict[int, int] = {}
    with (folder / "log").open("w") as log:
        build = psutil.Popen(command, cwd=folder, stderr=log)
        while build.poll() is None:
            with suppress(psutil.Error):  # one has just ended
                for process in (build, *build.children()):
                    seconds[process.pid] = sum(process.cpu_times()[:2])
                    peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss)
            time.sleep(0.25)
    if build.returncode:
        sys.exit((folder / "log").read_text())
    return sum(seconds.values()), seconds[build.pid], peaks.pop(build.pid), max(peaks.values(), default=0)


if __name__ == "__main__":
    print("| Pages | Documents | CPU | For a page | Of that, the first process | Its memory | A worker's |")
    for size in map(int, sys.argv[1:] or SIZES):
        with tempfile.TemporaryDirectory() as scratch:
            fill(Path(scratch), size)
            cpu, own_cpu, own_peak, peak = measure(Path(scratch))
            kept = json.loads(Path(scratch, "out", "manifest.json").read_text())["documents"]
        times = f"{cpu:.0f} s | {cpu / size * 1000:.2f} ms | {own_cpu / size * 1000:.2f} ms"
        print(
            f"| {size:,} | {kept:,} | {times} | {own_peak / 1e6:.0f} MB | {peak / 1e6:.0f} MB |", flush=True
        )
