"""What one robots.txt says to one agent. Nothing else of the file is kept."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeVar

from mannerly import units
from mannerly.rules.robots.matching import Rules, Ruling
from mannerly.rules.robots.patterns import Pattern, target_of
from mannerly.rules.robots.records import (
    EVERYONE,
    RULES,
    Group,
    Groups,
    Record,
    agent_name,
    extensions,
    read_records,
)
from mannerly.rules.robots.repair import HARMLESS, IS_HTML, repair

ABSURD_DELAY = 5 * units.MINUTE  # a longer one is obeyed too, but a person should know
SMALL_FILE = 4096
TRAINING_CRAWLERS = ("GPTBot", "CCBot", "ClaudeBot", "Google-Extended")

_Value = TypeVar("_Value")

_RATE = re.compile(
    r"([0-9]{1,9})\s*+/\s*+([0-9]{1,9}(?:\.[0-9]{1,9})?)?\s*+([smhd]?)", re.IGNORECASE | re.ASCII
)
_PERIODS = {"": 1.0, "s": 1.0, "m": units.MINUTE, "h": units.HOUR, "d": units.DAY}
_CLOCK = r"([01]?[0-9]|2[0-4]):?([0-5][0-9])"
_WINDOW = re.compile(rf"{_CLOCK}(?:\s*+[-\u2013]\s*+|\s++){_CLOCK}\b")


class Preference(NamedTuple):
    """A Content-Signal or Content-Usage line."""

    key: str
    paths: Pattern
    statement: str
    line: int
    text: str


@dataclass(frozen=True, slots=True, eq=False)
class Robots:
    rules: Rules
    crawl_delay: float | None
    request_rate: units.Rate | None
    delay: float
    """The least gap between requests that Crawl-delay and Request-rate ask for together."""
    hours: tuple[units.Hours, ...]
    sitemaps: tuple[str, ...]
    licenses: tuple[str, ...]
    """URLs of RSL files."""
    preferences: tuple[Preference, ...]
    training_crawlers: tuple[tuple[str, Rules], ...]
    """The rules for AI-training crawlers that the file names. Those with the same rules share an entry."""
    review: tuple[str, ...]
    """Why a person should look. Each phrase goes on from "robots.txt"."""
    is_unreadable: bool
    """It has content, but none of a robots.txt: a maintenance page, say. Comments alone are readable."""

    @classmethod
    def parse(cls, body: bytes, agent: str) -> "Robots":
        """Read any bytes. Lines that make no sense are skipped."""
        return (_read_cached if len(body) <= SMALL_FILE else cls._read)(body, agent)

    @classmethod
    def _read(cls, body: bytes, agent: str) -> "Robots":
        lines, review = repair(body)
        records = list(read_records(lines))
        file = Groups.of(filter(None, records))
        name = agent_name(agent)
        ours = file.naming(name) or file.naming(EVERYONE)

        def said(key: str) -> list[Record]:
            return extensions(ours, name, key) or [record for record in file.preamble if record.key == key]

        crawl_delay = max(_values(said("crawl-delay"), _crawl_delay), default=None)
        rates = _values(said("request-rate"), _request_rate)
        request_rate = min(rates, key=lambda rate: rate.per_second, default=None)
        delay = max(crawl_delay or 0.0, request_rate.seconds / request_rate.count if request_rate else 0.0)

        has_content = bool(records) or any(phrase not in HARMLESS for phrase in review)
        is_unreadable = not file.groups if IS_HTML in review else has_content and not any(records)
        if is_unreadable:
            review.append("has nothing readable")
        if not file.groups and any(record.key in RULES and record.value for record in file.preamble):
            review.append("has rules but no User-agent line, so they bind nobody")
        if delay > ABSURD_DELAY:
            review.append(f"asks for {units.spoken_duration(delay)} between requests")

        return cls(
            rules=_rules(ours),
            crawl_delay=crawl_delay,
            request_rate=request_rate,
            delay=delay,
            hours=_values(said("visit-time"), _visit_time),
            sitemaps=_values(file.sitemaps, _address),
            licenses=_values(said("license") or _trailing_licenses(file), _address),
            preferences=tuple(map(_preference, said("content-signal") + said("content-usage"))),
            training_crawlers=_training_crawlers(file),
            review=tuple(review),
            is_unreadable=is_unreadable,
        )

    def ruling(self, url: str) -> Ruling:
        return self.rules.decide(target_of(url))

    def allows(self, url: str) -> bool:
        return self.rules.decide(target_of(url)).allowed


# No standard defines the next three lines' values. Each reader gives None for nonsense.


def _crawl_delay(value: str) -> float | None:
    """Seconds in "10", "0.5", "0,5" or "10 seconds"."""
    value = value.rstrip(";").replace(",", ".")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = units.parse_duration(value)
        except ValueError:
            return None
    return min(seconds, units.LONGEST) if 0 <= seconds < math.inf else None


def _request_rate(value: str) -> units.Rate | None:
    """ "1/10" or "10/1m". A rate that is given for some hours only is kept all day."""
    found = _RATE.match(value)
    if not found or not (found[2] or found[3]):
        return None
    count, seconds = float(found[1]), float(found[2] or 1) * _PERIODS[found[3].lower()]
    return units.Rate(count, min(seconds, units.LONGEST)) if count and seconds else None


def _visit_time(value: str) -> units.Hours | None:
    """ "0400-0845", in UTC."""
    found = _WINDOW.match(value)
    if not found:
        return None
    start, end = (int(found[n]) % 24 * 60 + int(found[n + 1]) for n in (1, 3))
    return units.Hours(start, end)


_read_cached = lru_cache(maxsize=512)(Robots._read)
"""A file is read on arrival and again at the gate, and many sites have the same one, or none."""


def _rules(groups: list[Group]) -> Rules:
    return Rules(rule for group in groups for rule in group.rules)


def _values(records: Iterable[Record], read: Callable[[str], _Value | None]) -> tuple[_Value, ...]:
    """Each value that makes sense, once."""
    values = dict.fromkeys(read(record.value) for record in records)
    return tuple(value for value in values if value is not None)


def _address(value: str) -> str | None:
    return value if value and value.isprintable() else None


def _trailing_licenses(file: Groups) -> list[Record]:
    """A License line at the foot of a file, and set apart from the last group, is meant for all."""
    if not file.groups or not (last := file.groups[-1]).rules:
        return []
    end = last.rules[-1].line
    return [record for record in last.extensions if record.key == "license" and record.line > end + 1]


def _preference(record: Record) -> Preference:
    path, statement = "", record.value
    if statement.startswith("/"):
        path, *rest = statement.split(maxsplit=1)
        statement = "".join(rest)
    return Preference(record.key, Pattern.parse(path), statement, record.line, record.text)


def _training_crawlers(file: Groups) -> tuple[tuple[str, Rules], ...]:
    alike: dict[tuple[Record, ...], list[str]] = {}
    for crawler in TRAINING_CRAWLERS:
        if rules := tuple(rule for group in file.naming(crawler.lower()) for rule in group.rules):
            alike.setdefault(rules, []).append(crawler)
    return tuple((", ".join(crawlers), Rules(rules)) for rules, crawlers in alike.items())
