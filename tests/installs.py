"""Install the last commit as users do, in clean environments, and use what each install promises.

The core comes from a wheel and from a git URL, and each extra alone from the wheel. It needs uv.
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import openpyxl

from support.servers import DaskScheduler, DaskWorker, Postgres
from support.sites import Site, page

ROOT = Path(__file__).parents[1]
TEXT = "<main><p>Green tea wants water well below the boil, and a minute or two in the pot.</p></main>"


def features(url, database, scheduler):
    """For each extra: commands, or a line of Python, and what the last must print."""
    crawl = ["crawl", url, "--rate", "unlimited"]
    corpus = ["corpus", "out", "--purpose", "rag", "--allow-unknown-license", "--no-quality-filters"]
    adapter = f"import {{}}, mannerly.adapters as a; {{}}; print(http.get({url!r}).text)"
    mounted = "http = requests.Session(); http.mount('http://', a.RequestsAdapter())"
    return {
        "postgres": ([*crawl, "--store", database], "Complete: 1 row"),
        "cluster": (
            [*crawl, "--store", database, "--name", "far", "--cluster", scheduler],
            "Complete: 1 row",
        ),
        "xlsx": (["crawl", "--urls", "../urls.xlsx"], "Complete: 1 row"),
        "parquet": ([*crawl, "-o", "rows.parquet"], "rows.parquet"),
        "text": (crawl, ["export", "--text", "plain"], "below the boil"),
        "corpus": (crawl, corpus, "1 document"),
        "pdf": ("import mannerly.parse.pdf.child as child; print(child.read)", "function read"),
        "mcp": (["fetch", url], "import mannerly.retrieve.mcp_server as s; print(s.serve)", "function serve"),
        "sign": (["identity", "../signed.toml", "--new-key"], ["crawl", "../signed.toml"], "Complete: 1 row"),
        "requests": (adapter.format("requests", mounted), "boil"),
        "scrapy": ("import mannerly.adapters as a; print(a.ScrapyAddon)", "ScrapyAddon"),
        "httpx": (adapter.format("httpx", "http = httpx.Client(transport=a.HttpxTransport())"), "boil"),
    }


def works(folder, requirement, *steps):
    *commands, expected = steps
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", folder, requirement], check=True)
    for command in commands:
        program = ["python", "-c", command] if isinstance(command, str) else ["mannerly", *command]
        ran = subprocess.run(program, cwd=folder, env={"PATH": str(folder / "bin")}, capture_output=True)
    said = (ran.stdout + ran.stderr).decode()
    is_good = ran.returncode == 0 and expected in said
    print(f"{folder.name:10}{'works' if is_good else said}", flush=True)
    return is_good


def write_inputs(folder, url):
    book = openpyxl.Workbook()
    book.active.append([url])
    book.save(folder / "urls.xlsx")
    signing = 'signing = { key = "bot.pem", directory = "https://example.org" }'
    (folder / "signed.toml").write_text(f'contact = "me@example.org"\n{signing}\n[[source]]\nstart = "{url}"')


with ExitStack() as stack:
    start = stack.enter_context
    scratch, site, scheduler = (
        Path(start(tempfile.TemporaryDirectory())),
        start(Site()),
        start(DaskScheduler()),
    )
    start(DaskWorker(scheduler))
    site["/"] = page("Tea", body=TEXT)
    write_inputs(scratch, site.url)
    subprocess.run(["git", "clone", "--quiet", ROOT, scratch / "clone"], check=True)
    subprocess.run(["uv", "build", "--quiet", "--out-dir", scratch, scratch / "clone"], check=True)
    [wheel] = scratch.glob("*.whl")
    demo = (["demo"], "0  refused with 429")
    results = [works(scratch / "wheel", wheel, *demo), works(scratch / "git", f"git+{ROOT.as_uri()}", *demo)]
    for extra, steps in features(site.url, start(Postgres()).new_database(), scheduler.url).items():
        extras = "cluster,postgres" if extra == "cluster" else extra  # a cluster shares a PostgreSQL store
        results.append(works(scratch / extra, f"mannerly[{extras}] @ {wheel.as_uri()}", *steps))
sys.exit(not all(results))
