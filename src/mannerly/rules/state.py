"""What is remembered of a budget between requests, and its form in the store.

These are named tuples because every request copies them, and a frozen dataclass is slow to make.
"""

from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from mannerly.rules.noise import Noise
from mannerly.rules.pace import Pace
from mannerly.rules.refill import Stretch


class Budget(NamedTuple):
    """The defaults are those of a budget that has sent nothing."""

    sent_at: float = 0.0
    """When the last request went out."""
    debt: float = 0.0
    """Requests that the rate had yet to earn back at `sent_at`."""
    lateness: float = 0.0
    """How long after its opening a request usually goes out, under a learnt pace."""
    answered_at: float = 0.0
    answer_time: float = 0.0
    """A moving average."""
    learnt: Pace = Pace()
    backoff_from: float = 0.0
    backoff_until: float = 0.0
    backoff_reason: str = ""
    retry_after: float = 0.0
    """The last one that the site gave."""
    throttles: int = 0
    refusals: int = 0
    failing: tuple[int, ...] = ()
    """The tasks that failed since the site last answered properly, the latest last."""
    outage_backoffs: int = 0
    paused: str | None = None
    """The reason."""
    held_at: float = 0.0
    """When `backoff_until` was set."""
    quickest: float = 0.0
    """The shortest recent answer time, at a site that allows no burst."""

    def to_json(self) -> str:
        values = _unusual(self)
        if "learnt" in values:
            values["learnt"] = _unusual(self.learnt)
        return to_json(values).decode()

    @staticmethod
    def from_json(text: str) -> "Budget":
        values = _known(from_json(text or "{}"), Budget)
        if "learnt" in values:
            learnt = _known(values["learnt"], Pace)
            learnt["noise"] = Noise(*learnt.get("noise", ()))
            learnt["steps"] = tuple(Stretch(*step) for step in learnt.get("steps", ()))
            values["learnt"] = Pace(**learnt)
        if "failing" in values:
            values["failing"] = tuple(values["failing"])
        return Budget(**values)


def _unusual(state: Budget | Pace) -> dict[str, Any]:
    fields = zip(state._field_defaults.items(), state, strict=True)
    return {name: value for (name, default), value in fields if value != default}


def _known(values: dict[str, Any], kind: type[Budget] | type[Pace]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in kind._field_defaults}
