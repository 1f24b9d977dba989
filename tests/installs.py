"""Install the last commit as users do, in clean environments, and use what each install promises.

The core and each extra alone come from a wheel and from a git URL. It needs uv, PostgreSQL and SeaweedFS.
Name some extras to try only those.
"""

import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import ExitStack
from pathlib import Path

import openpyxl

from support.pdfs import column, pdf
from support.seaweed import BUCKET, Seaweed
from support.servers import DaskScheduler, DaskWorker, Postgres
from support.sites import Site, page

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
SENTENCE = "Green tea wants water well below the boil, and a minute or two in the pot."
TEXT = f"<main>{f'<p>{SENTENCE}</p>' * 6}</main>"  # long enough to need the model

SPIDER = """
import scrapy, scrapy.crawler
class Spider(scrapy.Spider):
    name, start_urls = "tea", [{url!r}]
    def parse(self, response):
        print(response.text)
off = dict.fromkeys(["COOKIES_ENABLED", "TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED"], False)
process = scrapy.crawler.CrawlerProcess(off | {{"ADDONS": {{"mannerly.adapters.ScrapyAddon": 0}}}})
process.crawl(Spider)
process.start()
"""
AGENT = """
import asyncio, mcp
async def main():
    server = mcp.StdioServerParameters(command="mannerly", args=["mcp", "--hosts", "127.0.0.1"])
    async with mcp.stdio_client(server) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()
        print(await session.call_tool("fetch", {{"url": {url!r}}}))
asyncio.run(main())
"""


def features(url, database, scheduler, prefix):
    """For the core and each extra: commands or Python programs, and what the last must print."""
    crawl = ["crawl", url, "--rate", "unlimited"]
    corpus = ["corpus", "out", "--purpose", "rag", "--allow-unknown-license", "--no-quality-filters"]
    adapter = f"import {{}}, mannerly.adapters as a; {{}}; print(http.get({url!r}).text)"
    mounted = "http = requests.Session(); http.mount('http://', a.RequestsAdapter())"
    on_dask = [*crawl, "--store", database, "--name", "far", "--cluster", scheduler]
    return {
        "core": (["demo"], "0  refused with 429"),
        "postgres": ([*crawl, "--store", database], "Complete: 1 row"),
        "cluster": (on_dask, "Complete: 1 row"),
        "s3": (crawl, ["bodies", f"s3://{BUCKET}/{prefix}"], [*crawl, "--field", "p=p"], ["export"], "boil"),
        "xlsx": (["crawl", "--urls", "urls.xlsx", "-o", "rows.xlsx"], "Complete: 1 row"),
        "parquet": ([*crawl, "-o", "rows.parquet"], "rows.parquet"),
        "text": (crawl, ["export", "--text", "plain"], "boil"),
        "pdf": (["fetch", f"{url}/tea.pdf"], "boil"),
        "corpus": (crawl, corpus, "1 document"),
        "mcp": (AGENT.format(url=url), "boil"),
        "sign": (["identity", "signed.toml", "--new-key"], ["crawl", "signed.toml"], "Complete: 1 row"),
        "requests": (adapter.format("requests", mounted), "boil"),
        "httpx": (adapter.format("httpx", "http = httpx.Client(transport=a.HttpxTransport())"), "boil"),
        "scrapy": (SPIDER.format(url=url), "boil"),
        "all": (crawl, corpus, "1 document"),
    }


def install(folder, extra, origin):
    """Returns the megabytes that it takes."""
    # A cluster shares a PostgreSQL store.
    extras = {"core": "", "cluster": "[cluster,postgres]"}.get(extra, f"[{extra}]")
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "--python", folder, f"mannerly{extras} @ {origin}"], check=True
    )
    return sum(path.stat().st_size for path in (folder / "lib").rglob("*")) // 10**6


def write_inputs(folder, url):
    book = openpyxl.Workbook()
    book.active.append([url])
    book.save(folder / "urls.xlsx")
    signing = 'signing = { key = "bot.pem", directory = "https://example.org" }'
    (folder / "signed.toml").write_text(f'contact = "me@example.org"\n{signing}\n[[source]]\nstart = "{url}"')


def failure(folder, environment, *steps):
    """What was printed if the steps do not work, or else None."""
    *commands, expected = steps
    for command in commands:
        program = ["python", "-c", command] if isinstance(command, str) else ["mannerly", *command]
        env = {"PATH": str(folder / "bin"), **environment}
        ran = subprocess.run(program, cwd=folder, env=env, capture_output=True, timeout=120)
        said = (ran.stdout + ran.stderr).decode()
        if ran.returncode:
            return f"exit {ran.returncode}: {said}"
    return None if expected in said else f"no {expected!r} in: {said}"


with ExitStack() as stack:
    start = stack.enter_context
    scratch, site = Path(start(tempfile.TemporaryDirectory())), start(Site())
    postgres, seaweed, scheduler = start(Postgres()), start(Seaweed()), start(DaskScheduler())
    start(DaskWorker(scheduler))
    site["/"], site["/tea.pdf"] = page("Tea", body=TEXT), pdf(column(SENTENCE))
    subprocess.run(["git", "clone", "--quiet", ROOT, scratch / "clone"], check=True)
    subprocess.run(["uv", "build", "--quiet", "--out-dir", scratch, scratch / "clone"], check=True)
    [wheel] = scratch.glob("*.whl")
    failures = []
    for name, origin in {"wheel": wheel.as_uri(), "git": f"git+{(scratch / 'clone').as_uri()}"}.items():
        steps = features(site.url, postgres.new_database(), scheduler.url, name)
        for extra in sys.argv[1:] or ("core", *EXTRAS):
            size = install(folder := scratch / "venv", extra, origin)
            write_inputs(folder, site.url)
            failures.append(failure(folder, seaweed.environment, *steps[extra]))
            print(f"{name:6}{extra:9}{size:4} MB  {failures[-1] or 'works'}", flush=True)
            shutil.rmtree(folder)
sys.exit(any(failures))
