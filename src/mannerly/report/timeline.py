"""Requests over time: counted into columns, and drawn as two charts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from mannerly.report import words
from mannerly.report.parts import Chart, Series, Tone
from mannerly.rules.verdict import Result
from mannerly.store.traffic import Tally
from mannerly.units import DAY, HOUR, MINUTE

FEWEST_COLUMNS, MOST_COLUMNS = 20, 72

PAGES, OTHER, THROTTLED, REFUSED, ERRORS = "pages", "other responses", "throttled", "refused", "errors"
_TONES = {PAGES: Tone.GOOD, OTHER: Tone.QUIET, THROTTLED: Tone.WAIT, REFUSED: Tone.BAD, ERRORS: Tone.ERROR}
_KINDS: dict[str, str] = {
    Result.DONE: PAGES,
    Result.UNCHANGED: PAGES,
    Result.THROTTLED: THROTTLED,
    Result.REFUSED: REFUSED,
    Result.CHALLENGED: REFUSED,
    Result.ERROR: ERRORS,
    Result.FAILED: ERRORS,
    Result.LOST: ERRORS,
}
_ROUND_WIDTHS = (
    *(count * unit for unit in (1.0, MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
)


@dataclass(slots=True)
class Column:
    kinds: Counter[str] = field(default_factory=Counter)
    response_ms: Counter[int] = field(default_factory=Counter)

    def add(self, other: "Column") -> None:
        self.kinds.update(other.kinds)
        self.response_ms.update(other.response_ms)

    def quantile_ms(self, share: float) -> int | None:
        times = sorted(self.response_ms)
        rank = share * self.response_ms.total()
        reached = accumulate(self.response_ms[time] for time in times)
        return next((time for time, count in zip(times, reached, strict=True) if count >= rank), None)


Columns = defaultdict[int, Column]


@dataclass(frozen=True, slots=True)
class Timeline:
    start: float
    width: float
    columns: list[Column]
    is_partial: bool = False
    """Its oldest requests have yet to be read."""

    def total(self, since: float = 0.0) -> Column:
        """The sum of the column that holds `since`, and those after it."""
        total = Column()
        for column in self.columns[max(0, int((since - self.start) // self.width)) :]:
            total.add(column)
        return total


def round_width(least: float) -> float:
    """The first length of time from `least` up that a clock shows as a round number."""
    whole_days = DAY * 2.0 ** math.ceil(math.log2(max(least / DAY, 1)))
    return next((width for width in _ROUND_WIDTHS if width >= least), whole_days)


def grid(start: float, end: float) -> tuple[float, range]:
    """The width and the numbers of the columns that cover a time."""
    width = round_width((end - start) / MOST_COLUMNS)
    first = int(start // width)
    return width, range(first, max(int(end // width) + 1, first + FEWEST_COLUMNS))


def count_into(columns: Columns, tallies: Iterable[Tally]) -> None:
    for number, outcome, is_policy, elapsed_ms, size in tallies:
        column, kind = columns[number], _KINDS.get(outcome, OTHER)
        column.kinds[OTHER if is_policy and kind == PAGES else kind] += size
        if elapsed_ms is not None:
            column.response_ms[elapsed_ms] += size


def charts(timeline: Timeline) -> list[Chart]:
    total = timeline.total()
    return [_requests(timeline, total), *([_response_times(timeline, total)] if total.response_ms else [])]


def _requests(timeline: Timeline, total: Column) -> Chart:
    series = [
        Series(kind, tone, [column.kinds[kind] for column in timeline.columns])
        for kind, tone in _TONES.items()
        if total.kinds[kind]
    ]
    title, summary = f"Requests per {_spelt(timeline.width)}", f"{total.kinds.total():,} in all"
    return Chart(title, summary, timeline.start, timeline.width, series, "{:,.0f}".format, is_stacked=True)


def _response_times(timeline: Timeline, total: Column) -> Chart:
    series = [
        Series(label, tone, [column.quantile_ms(share) for column in timeline.columns])
        for label, tone, share in (("median", Tone.INFO, 0.5), ("95th percentile", Tone.QUIET, 0.95))
    ]
    summary = f"median {words.milliseconds(total.quantile_ms(0.5) or 0)}"
    return Chart(
        "Response time",
        summary,
        timeline.start,
        timeline.width,
        series,
        words.milliseconds,
        is_stacked=False,
    )


def _spelt(width: float) -> str:
    units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1.0, "second"))
    seconds, name = next(unit for unit in units if width >= unit[0])
    return name if width == seconds else f"{width / seconds:g} {name}s"
