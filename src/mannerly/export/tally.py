"""The counts that a pass over one source's rows takes, by which a run is judged."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from mannerly.parse.fields import Record

MOST_EXAMPLES = 5


@dataclass(slots=True)
class Tally:
    """What a pass over one source's rows has seen."""

    pages: int = 0
    records: int = 0
    rows: int = 0
    """The records, less those whose key had been seen."""
    digest: int = 0
    """A sum over the rows' contents, which changes when any of them does."""
    filled: Counter[str] = field(default_factory=Counter)
    """By field: how many records had a value."""
    problems: Counter[str] = field(default_factory=Counter)
    """By field."""
    examples: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """By field: a URL, and what is wrong there."""

    def plus(self, other: "Tally", times: int = 1) -> "Tally":
        """With `times` -1 it subtracts. Neither may have problems."""
        names = {**self.filled, **other.filled}
        return Tally(
            self.pages + times * other.pages,
            self.records + times * other.records,
            self.rows + times * other.rows,
            self.digest + times * other.digest,
            +Counter({name: self.filled[name] + times * other.filled[name] for name in names}),
        )

    def note(self, url: str, record: Record) -> None:
        self.records += 1
        self.filled.update(name for name, value in record.values.items() if value not in (None, []))
        for name, problem in record.problems.items():
            self.problems[name] += 1
            if self.problems[name] <= MOST_EXAMPLES:
                self.examples.setdefault(name, []).append((url, problem))

    def faulty(self, names: Iterable[str]) -> list[str]:
        """Those of these fields that had an unusable value, or never had a value."""
        return [name for name in names if name in self.problems or name not in self.filled]
