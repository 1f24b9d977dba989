"""Signals, and the one judgement on them: any no is a no, and a yes elsewhere does not lift it."""

from collections.abc import Iterable
from dataclasses import dataclass

from mannerly.model import Purpose

EVERY_PURPOSE = frozenset(Purpose)
NO_PURPOSE = frozenset[Purpose]()


@dataclass(frozen=True, slots=True)
class Signal:
    """One thing that a site says about the use of a page."""

    where: str
    text: str
    rules_out: frozenset[Purpose] = NO_PURPOSE

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"


@dataclass(frozen=True, slots=True)
class RightsVerdict:
    allowed: bool
    evidence: tuple[Signal, ...] = ()
    """The signals that rule the purpose out."""

    def __str__(self) -> str:
        return "; ".join(map(str, self.evidence)) or "no signal rules it out"

    def as_json(self) -> dict[str, object]:
        return {"allowed": self.allowed, "evidence": [*map(str, self.evidence)]}


_ALLOWED = RightsVerdict(True)


def judge(purpose: Purpose, signals: Iterable[Signal]) -> RightsVerdict:
    against = [signal for signal in signals if purpose in signal.rules_out]
    return RightsVerdict(False, tuple(against)) if against else _ALLOWED
