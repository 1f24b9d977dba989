"""Content-Signal (Cloudflare) and Content-Usage (IETF aipref), in robots.txt and in headers."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import cast

import http_sf

from mannerly.model import Headers, Purpose
from mannerly.rules.rights.verdict import Signal
from mannerly.rules.robots import Robots
from mannerly.text import quotable

MAX_STATEMENT = 2000

_SIGNAL_KEYS = {"ai-train": Purpose.TRAIN, "ai-input": Purpose.RAG, "search": Purpose.SEARCH}
_USAGE_LABELS = {"train-ai": Purpose.TRAIN, "ai-use": Purpose.RAG, "search": Purpose.SEARCH}
_SIGNAL = re.compile(rf"(?<![\w-])({'|'.join(_SIGNAL_KEYS)})\s*+=\s*+(yes|no)\b")


def in_robots(robots: Robots, target: str) -> Iterator[Signal]:
    """The lines that apply to a path. Each is overruled where a line of its kind has a longer path."""
    matching = [
        (line, _refusals(line.key, line.statement[:MAX_STATEMENT]))
        for line in robots.preferences
        if line.paths.matches(target)
    ]
    longest: dict[tuple[str, Purpose], int] = {}
    for line, refusals in matching:
        for purpose in refusals:
            longest[line.key, purpose] = max(line.paths.length, longest.get((line.key, purpose), 0))
    for line, refusals in matching:
        if decides := [purpose for purpose in refusals if longest[line.key, purpose] == line.paths.length]:
            yield Signal(f"robots.txt line {line.line}", line.text, frozenset(filter(refusals.get, decides)))


def in_headers(headers: Headers) -> Iterator[Signal]:
    for name in ("Content-Signal", "Content-Usage"):
        if statement := ", ".join(headers.getall(name, ()))[:MAX_STATEMENT]:
            refusals = _refusals(name.lower(), statement)
            yield Signal(f"{name} header", quotable(statement), frozenset(filter(refusals.get, refusals)))


@lru_cache(maxsize=1024)
def _refusals(key: str, statement: str) -> Mapping[Purpose, bool]:
    """For each purpose that a statement settles, whether it is refused."""
    return _content_signal(statement) if key == "content-signal" else _content_usage(statement)


def _content_signal(statement: str) -> dict[Purpose, bool]:
    answers = _SIGNAL.findall(statement.lower())
    return {_SIGNAL_KEYS[key]: (key, "no") in answers for key, _ in answers}


def _content_usage(statement: str) -> dict[Purpose, bool]:
    """A statement stands for all labels: one that it leaves out is unknown, not inherited."""
    try:
        members = http_sf.parse(statement.strip().encode("ascii"), tltype="dictionary")
    except ValueError:
        members = {}
    values = {label: value for label, (value, _) in cast("dict[str, tuple[object, object]]", members).items()}
    return {
        purpose: isinstance(value := values.get(label), http_sf.Token) and str(value) == "n"
        for label, purpose in _USAGE_LABELS.items()
    }
