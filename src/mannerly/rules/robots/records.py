"""Lines as records, and records by the agents that they speak to (RFC 9309 §2.2)."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from mannerly.text import quotable

RULES = ("allow", "disallow")
EVERYONE = "*"

_KEYS = {
    spelling: key
    for key, slips in {
        "user-agent": ["useragent", "user agent", "user_agent"],
        "allow": [],
        "disallow": ["dissallow", "dissalow", "disalow", "diasllow", "disallaw"],
        "crawl-delay": ["crawldelay", "crawl delay"],
        "request-rate": [],
        "visit-time": [],
        "sitemap": ["site-map"],
        "license": [],
        "content-signal": [],
        "content-usage": [],
        "host": [],  # this and the next mean nothing to us, but a file of them is not unreadable
        "clean-param": [],
    }.items()
    for spelling in (key, *slips)
}
# A colon, or blanks in its place when a single word follows.
_RECORD = re.compile(rf"({'|'.join(_KEYS)})(?:\s*+[:：]|\s++(?=\S++\Z))", re.IGNORECASE | re.ASCII)
_TOKEN = re.compile(r"[a-z_-]*")
_NAME = re.compile(r"[a-z0-9_-]*")


class Record(NamedTuple):
    line: int
    key: str
    value: str
    written: str

    @property
    def text(self) -> str:
        """The line without its comment, safe to show and to store."""
        return quotable(self.written)


@dataclass(slots=True)
class Group:
    agents: dict[str, set[int]] = field(default_factory=dict)
    """Each name, with the number of extensions that came before each of its lines."""
    rules: list[Record] = field(default_factory=list)
    extensions: list[Record] = field(default_factory=list)

    def extensions_below(self, name: str) -> list[Record]:
        """Those between the agent's name, each time that it comes, and the next run of names."""
        bounds = sorted({len(self.extensions)}.union(*self.agents.values()))
        runs = (self.extensions[a:b] for a, b in pairwise(bounds) if a in self.agents.get(name, ()))
        return [record for run in runs for record in run]


@dataclass(slots=True)
class Groups:
    """A whole file."""

    groups: list[Group] = field(default_factory=list)
    preamble: list[Record] = field(default_factory=list)
    """What stands before the first group."""
    sitemaps: list[Record] = field(default_factory=list)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Groups":
        file = cls()
        groups = file.groups
        for record in records:
            if record.key == "sitemap":
                file.sitemaps.append(record)
            elif record.key == "user-agent":
                if not groups or groups[-1].rules:  # §2.2.4: only a rule ends a run of agents
                    groups.append(Group())
                groups[-1].agents.setdefault(_addressee(record.value), set()).add(len(groups[-1].extensions))
            elif not groups:
                file.preamble.append(record)
            else:
                (groups[-1].rules if record.key in RULES else groups[-1].extensions).append(record)
        return file

    def naming(self, name: str) -> list[Group]:
        return [group for group in self.groups if name in group.agents] if name else []


def read_records(lines: Iterable[tuple[int, str]]) -> Iterator[Record | None]:
    """A record for each line that says something, or None where it cannot be read."""
    for number, line in lines:
        if written := line.partition("#")[0].strip():
            found = _RECORD.match(written)
            yield found and Record(number, _KEYS[found[1].lower()], written[found.end() :].strip(), written)


def agent_name(agent: str) -> str:
    """ "Mannerly/1.0" is "mannerly"."""
    return _leading(_NAME, agent.strip().lower())


def extensions(groups: list[Group], name: str, key: str) -> list[Record]:
    """The `key` records that stand below the agent's name in its groups, or else below "*".

    A Crawl-delay between two user-agent lines does not split their group, but is meant for the first only.
    """
    for addressee in (name, EVERYONE):
        below = (record for group in groups for record in group.extensions_below(addressee))
        if found := [record for record in below if record.key == key]:
            return found
    return []


def _addressee(value: str) -> str:
    """Whom a user-agent line names. The name ends where the product token does (§2.2.1)."""
    return EVERYONE if value.split()[:1] == [EVERYONE] else _leading(_TOKEN, value.lower())


def _leading(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return found[0] if found else ""
