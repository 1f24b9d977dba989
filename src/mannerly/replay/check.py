"""Go through the log line by line, and gather what broke a rule."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from mannerly.replay.blocks import Blocks
from mannerly.replay.in_flight import InFlight
from mannerly.replay.meter import CONNECTING, Limits, Meter, Spending
from mannerly.replay.robots import RobotsFile
from mannerly.replay.stops import LATE, LATE_IN_FLEET, Stop, Streak
from mannerly.store import audit
from mannerly.store.audit import Line, RobotsVersion, Selection
from mannerly.store.database import Database

RULES = "robots.txt, pace, quota, Retry-After, pauses and takedowns"
MOST_VIOLATIONS = 10_000
MOST_STOPS = 64
"""For each budget or host. Only a log full of violations has more in force."""
ROBOTS_LIFE = 24 * 3600  # RFC 9309 §2.4
NEVER_SENT = ("not-sent", "barred")


class Violation(NamedTuple):
    kind: str
    """robots, stale-robots, crawl-delay, rate, per-host, quota, hours, retry-after, paused or takedown."""
    at: float
    url: str
    budget: str
    detail: str


@dataclass(slots=True)
class Findings:
    requests: int = 0
    violations: list[Violation] = field(default_factory=list)
    """The first MOST_VIOLATIONS."""
    total: int = 0
    """Of violations."""


def check(db: Database, selection: Selection | None = None) -> Findings:
    """The requests that are selected are judged, and all that share their budgets count against them."""
    selection = selection or Selection()
    last_id = audit.last_id(db)  # a later line may follow the lifting of a pause that is read as in force
    findings, replay = Findings(), _Replay(db)
    for line in audit.lines_around(db, selection.host):
        if line.id > last_id:
            break
        if line.outcome in NEVER_SENT:
            continue
        faults = {kind: detail for kind, detail in replay.faults_of(line) if detail}
        if selection.holds(line):
            findings.requests += 1
            findings.total += len(faults)
            findings.violations += (
                Violation(kind, line.at, line.url, line.budget, detail) for kind, detail in faults.items()
            )
            del findings.violations[MOST_VIOLATIONS:]
    return findings


class _Replay:
    """A host is metered beside its budget, since it keeps its pace and quota when it moves to another."""

    def __init__(self, db: Database) -> None:
        self._meters: defaultdict[str, Meter] = defaultdict(Meter)
        self._spent: defaultdict[object, Spending] = defaultdict(Spending)
        self._flights: defaultdict[str, InFlight] = defaultdict(InFlight)
        self._streaks: defaultdict[str, Streak] = defaultdict(Streak)
        self._stops: defaultdict[tuple[str, str], list[Stop]] = defaultdict(list)
        self._blocks = Blocks(db)
        self._in_fleet = audit.overlapping_workers(db)
        self._versions = lru_cache(20_000)(lambda origin_id: audit.robots_versions(db, origin_id))
        self._file = lru_cache(2_000)(lambda digest, agent: RobotsFile(audit.robots_text(db, digest), agent))

    def faults_of(self, line: Line) -> Iterator[tuple[str, str | None]]:
        """Each kind of rule, with how the line broke it if it did."""
        at, limits = line.at, Limits.read(line.limits)
        meters = [self._meters[name] for name in dict.fromkeys((line.budget, line.host))]
        is_page = line.charged_to is not None
        if is_page and not line.permission:
            version = self._version_for(line)
            file = self._file(version and version.digest, line.user_agent)
            limits = limits.under(file.delay)
            yield from _robots_faults(line, limits, version, file)
            yield from (("crawl-delay", meter.too_soon(at, file.delay)) for meter in meters)
        flight = self._flights[line.budget]
        yield "crawl-delay" if limits.delay else "per-host", flight.overlap(line, limits)
        yield "paused", self._blocks.paused(line, flight.admitted)
        yield from self._stop_faults(line, limits, flight.admitted)
        self._note_stops(line, limits, flight.ended)
        if is_page:
            yield "takedown", self._blocks.taken_down(line, flight.admitted)
        yield from (("hours", window.missed(at)) for window in limits.hours)
        for meter in meters:
            yield "rate", meter.too_soon(at, limits.gap, limits.burst)
            meter.note(at, line.elapsed_ms / 1000, limits)
        for payer in (line.host, (line.budget, line.charged_to)) if is_page else ():
            yield "quota", self._spent[payer].over_quota(at, limits)
            self._spent[payer].note(at)

    def _stop_faults(self, line: Line, limits: Limits, admitted: float) -> Iterator[tuple[str, str | None]]:
        late = LATE_IN_FLEET if line.worker_id in self._in_fleet else LATE
        for key in _keys(line):
            if stops := self._stops.get(key):
                stops[:] = [stop for stop in stops if not self._is_over(stop, line)]
                for stop in stops:
                    if key[0] == "budget" or stop.line.budget != line.budget:
                        yield stop.kind, stop.broken_by(line, limits, admitted, late)

    def _is_over(self, stop: Stop, line: Line) -> bool:
        if line.at < stop.line.at - stop.line.elapsed_ms / 1000 - LATE_IN_FLEET:
            return True  # the clock was set back
        if stop.kind != "paused":
            return line.at >= stop.until
        # A host that has moved may have been in any budget meanwhile.
        budget = line.budget if line.budget == stop.line.budget else None
        return self._blocks.was_lifted(budget, stop.line.at, line.at)

    def _note_stops(self, line: Line, limits: Limits, ended: float) -> None:
        stops = []
        if line.hold:
            cause = f"the site asked for a wait of {line.hold:g} s"
            stops.append(Stop("retry-after", cause, line, ended + line.hold))
        if line.at >= self._blocks.pauses_known_from:
            streak = self._streaks[line.budget]
            if self._blocks.was_lifted(line.budget, streak.began_at, line.at):
                streak.end()
            in_a_row = streak.cause_to_pause(line, limits)
            if reason := "a challenge" if line.outcome == "challenged" else in_a_row:
                stops.append(Stop("paused", f"{reason}, and nobody had lifted the pause", line))
        for key in _keys(line) if stops else ():
            self._stops[key] = [*self._stops[key], *stops][-MOST_STOPS:]

    def _version_for(self, line: Line) -> RobotsVersion | None:
        """The one that the line cites, unless a newer one had been in the store for a while."""
        versions: list[RobotsVersion] = self._versions(line.origin_id)
        if (line.robots_id or 0) > (versions[-1].id if versions else 0):  # a running crawl has added it
            self._versions.cache_clear()
            versions = self._versions(line.origin_id)
        for version in reversed(versions):
            if version.id == line.robots_id or version.fetched_at <= line.at - CONNECTING:
                return version
        return None


def _keys(line: Line) -> tuple[tuple[str, str], ...]:
    return ("budget", line.budget), ("host", line.host)


def _robots_faults(
    line: Line, limits: Limits, version: RobotsVersion | None, file: RobotsFile
) -> Iterator[tuple[str, str | None]]:
    if version is None:
        yield "robots", "sent before robots.txt was read"
        return
    if rule := file.forbidding(line.url):
        yield "robots", f"disallowed by robots.txt {rule}"
    age = line.at - version.fetched_at
    if age > max(ROBOTS_LIFE, 4 * max(limits.gap, limits.delay)) + CONNECTING:
        yield "stale-robots", f"under a robots.txt that was read {age / 3600:.1f} hours before"
    yield from (("hours", window.missed(line.at)) for window in file.hours)
