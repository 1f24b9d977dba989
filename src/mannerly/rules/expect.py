"""Compare a run's rows with those of the last good one."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

FEWEST_ROWS = 10
"""With fewer, a drop says little."""


class Filled(NamedTuple):
    """How well one source's fields are filled."""

    records: int
    fields: Mapping[str, int]
    """How many of the records had a value."""


class Counts(NamedTuple):
    rows: int
    sources: Mapping[str, Filled]


class Drop(NamedTuple):
    source: str | None
    field: str | None
    """None, like the source, for the rows themselves."""
    before: float
    after: float
    """Rows, or the share of them in which the field is filled."""


def drops(before: Counts, after: Counts, max_drop: float) -> Iterator[Drop]:
    if before.rows < FEWEST_ROWS:
        return
    kept = 1 - max_drop
    if after.rows < round(before.rows * kept, 6):
        yield Drop(None, None, before.rows, after.rows)
    for source, old in before.sources.items():
        new = after.sources.get(source)
        if not (new and new.records and old.records >= FEWEST_ROWS):
            continue
        for field in (field for field in old.fields if field in new.fields):
            was, now = old.fields[field] / old.records, new.fields[field] / new.records
            if was > 0.5 and round(now - was * kept, 9) < 0:
                yield Drop(source, field, was, now)
