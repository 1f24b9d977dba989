"""What the store records beside the log: takedowns, and pauses with the times when a person lifted them."""

import math
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote

from mannerly.replay.meter import CONNECTING
from mannerly.replay.stops import LATE_IN_FLEET
from mannerly.store import audit
from mannerly.store.audit import Line, Pause, Takedown
from mannerly.store.database import Database


class Blocks:
    """A takedown or a pause binds the requests that were certainly admitted after it."""

    def __init__(self, db: Database) -> None:
        self._takedowns = audit.takedowns(db)
        self._on_host = lru_cache(20_000)(self._takedowns_on)
        self._steps = lru_cache(1)(lambda: audit.steps_back(db, LATE_IN_FLEET))
        self.pauses_known_from = audit.migrated_at(db) or -math.inf
        self._pauses: defaultdict[str | None, list[Pause]] = defaultdict(list)
        for pause in audit.pauses(db):
            self._pauses[pause.budget].append(pause)
            self._pauses[None].append(pause)

    def taken_down(self, line: Line, admitted: float) -> str | None:
        for takedown in self._on_host(line.host):
            if self._binds(takedown.made_at, line, admitted) and _covers(takedown.pattern, line.url):
                return f"{line.at - takedown.made_at:.3f} s after takedown {takedown.id}"
        return None

    def paused(self, line: Line, admitted: float) -> str | None:
        for pause in self._pauses.get(line.budget, ()):
            if line.at < (pause.ended_at or math.inf) and self._binds(pause.began_at, line, admitted):
                return f"{line.at - pause.began_at:.3f} s after its budget was paused: {pause.reason}"
        return None

    def was_lifted(self, budget: str | None, since: float, until: float) -> bool:
        """Whether a person lifted a pause of this budget in that time. None is any budget."""
        return any(
            # A pause ends before it began if the clock was set back.
            pause.ended_at is not None
            and pause.ended_at <= until
            and max(pause.began_at, pause.ended_at) >= since
            for pause in self._pauses.get(budget, ())
        )

    def _binds(self, moment: float, line: Line, admitted: float) -> bool:
        if max(admitted, line.at - line.elapsed_ms / 1000 - CONNECTING) <= moment:
            return False
        # Around a step back, times do not tell what came first.
        return not any(
            after - (before - after) <= moment and line.at <= before for before, after in self._steps()
        )

    def _takedowns_on(self, host: str) -> list[Takedown]:
        return [
            takedown
            for takedown in self._takedowns
            if any(_matches(takedown.pattern.partition("/")[0], name) for name in (host, f"www.{host}"))
        ]


def _covers(pattern: str, url: str) -> bool:
    """A wildcard that matches only in the query may have matched a tracking tag, which does not count."""
    wanted, target = pattern.partition("/")[2], url.split("/", 3)[3]
    spellings = [target] if "=" in wanted or "*" not in wanted else [target, re.split("[?;]", target)[0]]
    return all(
        _matches(wanted, unquote(one, errors="backslashreplace").replace("*", "%2A")) for one in spellings
    )


def _matches(glob: str, text: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", glob)) if "*" in glob else text == glob
