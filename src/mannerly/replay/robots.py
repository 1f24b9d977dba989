"""robots.txt (RFC 9309), read the plain way: one pass over the lines, and a regular expression a rule."""

import html
import re
import zlib
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from mannerly.replay.meter import Window

MAX_BYTES = 512 * 1024

_LINE = re.compile(
    r"(?:(?P<agent>user[-_ ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[- ]?delay)|(?P<rate>request-rate)|(?P<hours>visit-time)"
    r"|(?P<other>license|content-signal|content-usage|host|clean-param))"
    r"(?:\s*+[:：]|\s++(?=\S++\Z))",
    re.IGNORECASE | re.ASCII,
)
_DELAY = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+) *(?:s|secs?|seconds?)?;*")
_RATE = re.compile(r"0*([1-9][0-9]{0,8}) */ *(?=[0-9smhd])([0-9]{1,4}(?:\.[0-9]{1,9})?(?![0-9]))? *([smhd]?)")
_HOURS = re.compile(r"([01][0-9]|2[0-3]):?([0-5][0-9]) *- *([01][0-9]|2[0-3]):?([0-5][0-9])\b")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NEEDS_NO_ESCAPE = re.compile(r"[\w.~'\[\]-]", re.ASCII)


class Rule(NamedTuple):
    length: int
    allows: bool
    pattern: re.Pattern[str]
    quoted: str


class RobotsFile:
    """What one file says to one agent."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        name = re.split(r"[^\w-]", user_agent.lower())[0]
        rules: dict[str, list[tuple[int, str, str]]] = {}
        pacing: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        group: set[str] = set()
        run: set[str] = set()  # the agents named right above, to which a delay or a visit time applies
        previous, has_rules = "", False
        for number, key, value in _records(body):
            if key == "agent":
                group, run = set() if has_rules else group, run if previous == "agent" else set()
                has_rules = False
                if (agent := _agent(value)) in (name, "*"):
                    group.add(agent)
                    run.add(agent)
                    rules.setdefault(agent, [])
            elif key in ("allow", "disallow"):
                has_rules = True
                for agent in group if value else ():
                    rules[agent].append((number, key, value))
            else:
                for agent in run:
                    pacing[agent].append((key, value))
            previous = key
        ours = name if name in rules else "*"
        self.delay = max((_delay(*line) for line in pacing[ours]), default=0.0)
        self.hours = {window for line in pacing[ours] if (window := _window(*line))}
        self._rules = sorted((_rule(*rule) for rule in rules.get(ours, ())), key=lambda rule: rule[:2])[::-1]

    def forbidding(self, url: str) -> str | None:
        """The line that disallows `url`, if the longest match does."""
        target = _spelt("/" + url.split("/", 3)[3])
        for rule in self._rules if target != "/robots.txt" else ():
            if rule.pattern.match(target):
                return None if rule.allows else rule.quoted
        return None


def _records(body: bytes) -> list[tuple[int, str, str]]:
    """The number, key and value of each line that can be read."""
    text = _text(body)
    lines = list(enumerate(re.split(r"\r\n?|\n", text), 1))
    if re.search(r"(?im)\A\s*<[a-z!?]|^user-agent:[^\n#<]{0,100}</?(br|p|div)\b", text):
        lines = [(number, shown) for number, line in lines for shown in _as_shown(line)]
    written = [(number, line.partition("#")[0].strip()) for number, line in lines]
    return [
        (number, found.lastgroup or "", line[found.end() :].strip())
        for number, line in written
        if (found := _LINE.match(line))
    ]


def _text(body: bytes) -> str:
    with suppress(zlib.error):
        for _ in range(3):
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES + 1)
    is_cut, body = len(body) > MAX_BYTES, body[:MAX_BYTES]
    if body.startswith(b"\xff\xfe") or body[1:4:2] == b"\0\0":
        text = body.decode("utf-16-le", "replace")
    elif body.startswith(b"\xfe\xff") or body[0:3:2] == b"\0\0":
        text = body.decode("utf-16-be", "replace")
    else:
        text = body.lstrip(b"\xef\xbb\xbf").decode(errors="surrogateescape")
    return text[: max(text.rfind("\n"), text.rfind("\r"), 0) if is_cut else None].lstrip("\ufeff")


def _as_shown(markup: str) -> list[str]:
    lines = re.split(r"(?i)</?(?:br|p|div|li|tr|pre|body|title|h[1-6])\b[^<>]*+>", markup)
    bare = (re.sub(r"(?i)</?[a-z!?][^<>]*+>", "", line) for line in lines)
    return [re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), line) for line in bare]


def _agent(value: str) -> str:
    return "*" if value.split()[:1] == ["*"] else re.split(r"[^a-z_-]", value.lower())[0]


def _delay(key: str, value: str) -> float:
    if key == "delay" and (found := _DELAY.fullmatch(value.lower().replace(",", "."))):
        return float(found[1])
    if key == "rate" and (found := _RATE.match(value.lower())) and (found[2] or found[3]):
        return float(found[2] or 1) * _SECONDS[found[3]] / int(found[1])
    return 0.0


def _window(key: str, value: str) -> Window | None:
    if key == "hours" and (found := _HOURS.match(value)):
        return Window(int(found[1]) * 60 + int(found[2]), int(found[3]) * 60 + int(found[4]), "UTC")
    return None


def _rule(number: int, key: str, value: str) -> Rule:
    is_anchored = value.endswith("$")
    pieces = [_spelt(piece) for piece in value.removesuffix("$").split("*")]
    first, *later = map(re.escape, pieces)
    steps = [f"(?>.*?{piece})" for piece in later]  # atomic, so that no pattern can take long
    if is_anchored:
        steps[-1:] = [rf".*{later[-1]}\Z" if later else r"\Z"]
    quoted = f"line {number}: {key.title()}: {value[:200]}"
    return Rule(
        len("*".join(pieces)) + is_anchored, key == "allow", re.compile(first + "".join(steps)), quoted
    )


def _spelt(path: str) -> str:
    """One spelling for the paths of rules and of URLs (§2.2.2)."""
    escaped = quote(path, safe="%:/?@!&()+,;='[]", errors="surrogateescape")
    return re.sub(r"%[0-9A-Fa-f]{2}", _plainest, escaped)


def _plainest(escape: re.Match[str]) -> str:
    char = chr(int(escape[0][1:], 16))
    return char if _NEEDS_NO_ESCAPE.match(char) else escape[0].upper()
