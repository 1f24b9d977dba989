"""What a job and a site's robots.txt allow a budget, and how two such sets combine."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from mannerly.units import Hours, Rate

DEFAULT_RATE = Rate(1, 1.0)

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Limits:
    """None is unset. The defaults are one request a second, evenly spaced, one at a time."""

    rate: Rate | None = None
    burst: int | None = None
    per_host: int | None = None
    quotas: tuple[Rate, ...] = ()
    hours: tuple[Hours, ...] = ()
    delay: float = 0.0
    """The gap that Crawl-delay or Request-rate asks for. It always wins, and means one at a time."""

    @property
    def on_default_pace(self) -> bool:
        return self.rate is None

    @property
    def rate_gap(self) -> float:
        """The seconds in which the rate earns one request."""
        rate = self.rate or DEFAULT_RATE
        return rate.seconds / rate.count

    @property
    def gap(self) -> float:
        """The least gap between evenly spaced requests, in seconds."""
        return max(self.rate_gap, self.delay)

    @property
    def in_flight(self) -> int:
        return 1 if self.delay else self.per_host or 1

    def __and__(self, other: "Limits") -> "Limits":
        """Both sets at once: an unset value yields to a set one, else the stricter holds."""
        return Limits(
            min(filter(None, (self.rate, other.rate)), key=_strictness, default=None),
            min(filter(None, (self.burst, other.burst)), default=None),
            min(filter(None, (self.per_host, other.per_host)), default=None),
            _union(self.quotas, other.quotas),
            _union(self.hours, other.hours),
            max(self.delay, other.delay),
        )

    def against(self, other: "Limits") -> "Limits":
        """The stricter of two jobs or sources that disagree: here an unset value counts as its default."""
        both = self & other
        under_default = both.rate_gap > DEFAULT_RATE.seconds / DEFAULT_RATE.count
        return Limits(
            both.rate if (self.rate and other.rate) or under_default else None,
            both.burst if self.burst and other.burst else None,
            both.per_host if self.per_host and other.per_host else None,
            both.quotas,
            both.hours,
            both.delay,
        )

    def is_stricter_than(self, other: "Limits") -> bool:
        """In any respect."""
        return (
            self.gap > other.gap
            or (self.burst or 1) < (other.burst or 1)
            or self.in_flight < other.in_flight
            or not {*self.quotas, *self.hours} <= {*other.quotas, *other.hours}
        )

    def to_json(self) -> str:
        values = {
            "rate": self.rate and _pair(self.rate),
            "burst": self.burst,
            "per_host": self.per_host,
            "quotas": [_pair(quota) for quota in self.quotas],
            "hours": [(hours.start, hours.end, hours.zone) for hours in self.hours],
            "delay": float(self.delay),
        }
        return json.dumps({key: value for key, value in values.items() if value}, separators=(",", ":"))

    @staticmethod
    @lru_cache(maxsize=1024)
    def from_json(text: str) -> "Limits":
        values = json.loads(text or "{}")
        return Limits(
            _rate(*values["rate"]) if "rate" in values else None,
            values.get("burst"),
            values.get("per_host"),
            tuple(_rate(*quota) for quota in values.get("quotas", ())),
            tuple(Hours(*hours) for hours in values.get("hours", ())),
            values.get("delay", 0.0),
        )

    def __str__(self) -> str:
        parts = [str(self.rate or DEFAULT_RATE)]
        if self.delay:
            parts.append(f"Crawl-delay of {self.delay:g} s")
        elif self.burst and self.burst > 1:
            parts.append(f"bursts of {self.burst}")
        parts.append("one at a time" if self.in_flight == 1 else f"{self.in_flight} at a time")
        parts += (f"quota {quota}" for quota in self.quotas)
        parts += (f"hours {hours}" for hours in self.hours)
        return ", ".join(parts)


def _strictness(rate: Rate) -> tuple[float, float]:
    return rate.per_second, rate.seconds


def _union(ours: tuple[_T, ...], theirs: tuple[_T, ...]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(ours + theirs))


def _pair(rate: Rate) -> tuple[str, float]:
    # The count is text because JSON has no number for "unlimited".
    return repr(float(rate.count)), float(rate.seconds)


def _rate(count: str, seconds: float) -> Rate:
    return Rate(float(count), seconds)
