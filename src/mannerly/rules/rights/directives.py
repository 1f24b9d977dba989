"""What robots meta tags and X-Robots-Tag say to one agent. General and per-bot rules add up."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mannerly.model import Headers, Purpose
from mannerly.parse.headers import parse_date
from mannerly.rules.rights.verdict import EVERY_PURPOSE, NO_PURPOSE, Signal
from mannerly.text import quotable

_QUOTING = frozenset({Purpose.RAG})  # a response that is built on a passage shows it
_RULES_OUT = {
    "noindex": EVERY_PURPOSE,
    "none": EVERY_PURPOSE,
    "noai": frozenset({Purpose.TRAIN}),
    "noarchive": NO_PURPOSE,
}
_FLAGS = {*_RULES_OUT, "nofollow", "nosnippet"}  # never the name of a bot
_EVERYONE = {"robots", "*", "all"}
# A date holds commas, colons and blanks, so it runs on until a word that is no part of one.
_DAY_OR_MONTH = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE_WORD = rf"(?:(?:{_DAY_OR_MONTH})[a-z]{{0,6}}|[a-z]{{1,2}}[smd]t|utc?|[tz])"
_PART = re.compile(
    rf"(?P<until>unavailable_after)\s*+:(?P<date>(?:[\s0-9,:+.-]|{_DATE_WORD}(?![a-z_]))*+)"
    r"|(?P<limit>max-[a-z-]++)\s*+:\s*+(?P<value>[^\s,;]*+)"
    r"|(?P<word>[^\s,;:]++)(?P<colon>\s*+:)?",
    re.IGNORECASE | re.ASCII,
)


class Directive(NamedTuple):
    where: str
    name: str
    value: str
    text: str


def nofollow(headers: Headers, metas: Sequence[tuple[str, str]], agent: str) -> bool:
    """Whether a page asks this agent not to follow its links."""
    return any(found.name in ("nofollow", "none") for found in directives(headers, metas, agent))


def directive_signals(
    headers: Headers | None, metas: Sequence[tuple[str, str]], agent: str, now: float
) -> list[Signal]:
    found = (_signal(directive, now) for directive in directives(headers, metas, agent))
    return list(dict.fromkeys(filter(None, found)))


def directives(headers: Headers | None, metas: Sequence[tuple[str, str]], agent: str) -> Iterator[Directive]:
    agent = agent.lower()
    if headers:
        for line in headers.getall("X-Robots-Tag", ()):
            yield from _read("X-Robots-Tag header", line, agent)
    for name, content in metas:
        if name in ("robots", agent):
            yield from _read(f"meta {name}", content, agent)


def _read(where: str, line: str, agent: str) -> Iterator[Directive]:
    """A bot's name and a colon scope the rules after it, up to the next name."""
    ours = True
    for part in _PART.finditer(line):
        name = (part["until"] or part["limit"] or part["word"]).lower()
        if part["colon"] and name not in _FLAGS:
            ours = name.partition("/")[0] == agent or name in _EVERYONE
        elif ours:
            value = (part["date"] or part["value"] or "").strip(" \t,")
            yield Directive(where, name, value, part[0].strip(" \t,"))


def _signal(directive: Directive, now: float) -> Signal | None:
    where, name, value, text = directive
    text = quotable(text)
    if name in _RULES_OUT:
        return Signal(where, text, _RULES_OUT[name])
    if name == "nosnippet":
        return Signal(where, text, _QUOTING)
    if name == "max-snippet" and re.fullmatch("[0-9]{1,9}", value):  # -1 is no limit
        return Signal(where, text, NO_PURPOSE if int(value) else _QUOTING)
    if name == "unavailable_after" and (until := parse_date(value, now) or parse_date(f"{value} 00:00", now)):
        return Signal(where, text, EVERY_PURPOSE if now > until else NO_PURPOSE)
    return None
