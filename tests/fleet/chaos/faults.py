"""A fleet with its own PostgreSQL, exits and bucket, and the ways to hurt it. Each fault heals in time."""

import heapq
import itertools
import signal
import subprocess
import sys
import time

import psutil
import psycopg

from support.commands import Process

SKEWS = (60, -60)
"""Seconds by which the first workers' clocks are off."""
CONCURRENCY = 96
"""Fewer than there are hosts, so that no worker can do it all."""
LONGEST_TAKEDOWN = 300.0

_PROGRAM = """import time; now = time.time; time.time = lambda: now() + {skew}
from mannerly.store.packs import packer; packer.PACK_BODIES = 50  # or few faults would meet a write
import mannerly.__main__"""


class Fleet:
    def __init__(self, folder, postgres, store, exits, bucket, web, size, chance):
        self.outages, self.mishaps, self.erased = [], [], set()
        self._bucket, self._web, self._takedown = bucket, web, None
        self._folder, self._postgres, self._store, self._exits = folder, postgres, store, exits
        self._size, self._chance = size, chance
        self._workers, self._frozen, self._cures = {}, set(), []
        self._numbers, self._is_down = itertools.count(), False

    def __enter__(self):
        for place in range(self._size):
            self._start(place)
        return self

    def __exit__(self, *_):
        for worker in filter(None, [*self._workers.values(), self._takedown]):
            worker.kill()
            worker.wait()

    @property
    def is_over(self):
        return not self._workers and not self._cures

    def tend(self):
        """Heal the faults whose time is up, and see to the workers that have ended."""
        while self._cures and self._cures[0][0] <= time.monotonic():
            heapq.heappop(self._cures)[2]()
        for place, worker in list(self._workers.items()):
            if (code := worker.poll()) is not None:
                del self._workers[place]
                said = worker.log.read_text()
                if code == 1 and said.startswith("Error: The store") and (self.outages or self._is_down):
                    self._after(0.5, lambda place=place: self._start(place))  # it came to join in an outage
                elif code or "Traceback" in said:
                    self.mishaps.append(f"worker: exit code {code}, after saying: {said[-800:]}")

    def kill(self, seconds):
        """Like each fault, returns whether it could strike now."""
        if (place := self._victim()) is None:
            return False
        worker = self._workers.pop(place)
        worker.kill()
        worker.wait()
        return self._after(seconds, lambda: self._start(place))

    def freeze(self, seconds):
        if (place := self._victim()) is None:
            return False
        process = psutil.Process(self._workers[place].pid)
        process.suspend()
        self._frozen.add(place)

        def thaw():
            process.resume()
            self._frozen.remove(place)

        return self._after(seconds, thaw)

    def restart_database(self, seconds, how=signal.SIGINT):
        if self._is_down:
            return False
        self._postgres.stop(how)
        self._is_down, down = True, time.time()

        def start():
            self.outages.append((down, time.time()))
            self._postgres.start()
            self._is_down = False

        return self._after(seconds, start)

    def crash_database(self, seconds):
        return self.restart_database(seconds, signal.SIGQUIT)

    def kill_exit(self, seconds):
        if not (alive := [one for one in self._exits if one.process.poll() is None]):
            return False
        victim = self._chance.choice(alive)
        victim.stop(signal.SIGKILL)
        return self._after(seconds, victim.start)

    def kill_bucket(self, seconds):
        if self._bucket.process.poll() is not None:
            return False
        self._bucket.stop(signal.SIGKILL)
        return self._after(seconds, self._bucket.start)

    def kill_takedown(self, seconds):
        """It is killed after this long, if it still runs, and run again until it succeeds."""
        if self._takedown or not (leaves := sorted(self._web.leaves & self._web.served - self.erased)):
            return False
        self.erased.add(url := self._chance.choice(leaves))

        deadline = time.monotonic() + LONGEST_TAKEDOWN

        def start():
            quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self._takedown = Process("takedown", url, "--reason", "chaos", "--store", self._store, **quietly)
            self._after(0.5, look)

        def look():
            if (code := self._takedown.poll()) is None:
                self._after(0.5, look)
            elif code and time.monotonic() < deadline:
                start()
            else:
                self._takedown = None
                self.mishaps += [f"takedown: exit code {code} for {url}"] * bool(code)

        start()
        return self._after(seconds, self._takedown.kill)

    def _victim(self):
        """A worker's place. The more budgets it holds, the likelier."""
        places = [place for place in self._workers if place not in self._frozen]
        if self._is_down or not places:
            return None
        with psycopg.connect(self._store) as connection:
            sql = "SELECT pid, count(*) FROM worker JOIN budget ON holder_id = worker.id GROUP BY pid"
            held = dict(connection.execute(sql).fetchall())
        return self._chance.choices(places, [5 + held.get(self._workers[one].pid, 0) for one in places])[0]

    def _start(self, place):
        command = (sys.executable, "-c", _PROGRAM.format(skew=SKEWS[place] if place < len(SKEWS) else 0))
        log = self._folder / f"worker-{next(self._numbers)}.log"
        with log.open("w") as output:
            worker = self._workers[place] = Process(
                *("crawl", "job.toml", "--store", self._store, "--concurrency", CONCURRENCY),
                command=command,
                cwd=self._folder,
                stdout=subprocess.DEVNULL,
                stderr=output,
            )
        worker.log = log

    def _after(self, seconds, cure):
        heapq.heappush(self._cures, (time.monotonic() + seconds, next(self._numbers), cure))
        return True
