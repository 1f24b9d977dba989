"""Add a small store of today's format to stores/, for each engine, with what it gives today."""

import gzip
import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from compatibility import story

from mannerly.store import open_store
from mannerly.store.formats import migrations
from support.servers import Postgres, require
from support.sites import Site


def fill(store):
    with Site() as site:
        story.stage(site)
        environment = {"HTTP_PROXY": site.url, "MANNERLY_STORE": store, "PYTHONUTF8": "1"}

        def run(*args):
            command = [sys.executable, "-m", "mannerly", *args]
            return subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8").stdout

        story.tell(run)
        with open_store(store) as db:  # nothing of the machine that made it
            db.run("UPDATE worker SET name = 'worker-' || id, machine = 'machine', pid = id, proxies = '[]'")
            db.run("UPDATE run SET name = 'run-' || id, machine = 'machine', pid = id")
        return story.read(run)


def sqlite():
    readings = fill("store.db")
    with open_store("store.db") as db:
        db.run("VACUUM")
    return Path("store.db").read_bytes(), readings


def postgresql():
    with Postgres() as server:
        readings = fill(url := server.new_database())
        dump = subprocess.check_output(
            [require("pg_dump", "install PostgreSQL"), "--no-owner", "--inserts", url]
        )
    return b"\n".join(line for line in dump.splitlines() if not line.startswith(b"\\")), readings


if __name__ == "__main__":
    folder = story.STORES / f"format-{len(migrations())}"
    folder.mkdir(parents=True)  # it fails for a format that is kept already
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for engine in (sqlite, postgresql):
            store, readings = engine()
            (folder / f"{engine.__name__}.gz").write_bytes(gzip.compress(store, mtime=0))
            (folder / f"{engine.__name__}.json").write_text(json.dumps(readings) + "\n")
