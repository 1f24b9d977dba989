"""For each step of a run: crawl and die at that step, crawl again to the end, and print its number.

A step is the moment before or after a write to the store, a commit, or a request.
Each pair of runs has a host and a job of its own, both named for the step.
"""

import itertools
import os
import signal
import sys

from mannerly import api
from mannerly.crawler.stop import Stop
from mannerly.gate.settings import Settings
from mannerly.net.http.transport import HttpTransport
from mannerly.store import open_store

port, store, stride = sys.argv[1], sys.argv[2], int(sys.argv[3])
with open_store(store, create=True) as db:
    Engine = type(db)


def die_at(fatal):
    steps = itertools.count()

    def step():
        if next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def stepping(write):
        def written(db, sql, *args):
            is_step = not sql.startswith(("PRAGMA", "BEGIN", "ROLLBACK")) and args != ([],)
            if is_step and sql == "COMMIT":
                step()
            outcome = write(db, sql, *args)
            if is_step:
                step()
            return outcome

        return written

    async def fetch(fetcher, request, fetch=HttpTransport.fetch):
        answer = await fetch(fetcher, request)
        step()
        return answer

    HttpTransport.fetch = fetch
    for name in ("run", "each", "changes", "insert"):
        setattr(Engine, name, stepping(getattr(Engine, name)))


def is_complete(name):
    job = api.job_from(f"http://{name}.localhost:{port}/", {"name": name, "rate": "unlimited"})
    return api.execute(job, Settings(), store, None, Stop()).complete


def crawl(step, *, dying):
    """In a child. Returns its exit code."""
    if not (child := os.fork()):
        if dying:
            die_at(step)
        os._exit(0 if is_complete(f"step{step}") else 3)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


assert is_complete("first")  # so that no child pays for imports
for step in itertools.count(0, stride):
    if crawl(step, dying=True) != -signal.SIGKILL:
        break
    assert crawl(step, dying=False) == 0, f"incomplete after a death at step {step}"
    print(step)
