"""What a page is made of, in any format. Every string here is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from mannerly.text import visible


class Tone(StrEnum):
    GOOD = "good"
    WAIT = "wait"
    BAD = "bad"
    ERROR = "error"
    INFO = "info"
    QUIET = "quiet"
    FAINT = "faint"


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Command:
    text: str


@dataclass(frozen=True, slots=True)
class Url:
    """The dashboard links it to its search. A link to the site would be a request past the gate."""

    text: str


@dataclass(frozen=True, slots=True)
class Badge:
    text: str
    tone: Tone


@dataclass(frozen=True, slots=True)
class Quantity:
    """Right-aligned in a table, as whole numbers are."""

    text: str


Span = str | int | Code | Command | Url | Badge | Quantity
Text = Span | list[Span]


class Figure(NamedTuple):
    label: str
    value: str
    note: str = ""


class Share(NamedTuple):
    label: str
    size: int
    tone: Tone


class Series(NamedTuple):
    label: str
    tone: Tone
    values: Sequence[int | None]


class Choice(NamedTuple):
    """A link to another view of the dashboard."""

    label: str
    target: str
    is_current: bool


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: Text
    is_aside: bool = False


@dataclass(frozen=True, slots=True)
class Verbatim:
    text: str


@dataclass(frozen=True, slots=True)
class Figures:
    figures: Sequence[Figure]


@dataclass(frozen=True, slots=True)
class Shares:
    """The parts of a whole, as one bar."""

    shares: Sequence[Share]


@dataclass(frozen=True, slots=True)
class Facts:
    facts: Sequence[tuple[str, Text]]


@dataclass(frozen=True, slots=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Text]]


@dataclass(frozen=True, slots=True)
class Notice:
    """Something for a person to do."""

    message: Text
    examples: Sequence[Text]
    advice: Text


@dataclass(frozen=True, slots=True)
class Chart:
    """Values in columns of `width` seconds, from the time `start`."""

    title: str
    summary: str
    start: float
    width: float
    series: Sequence[Series]
    spell: Callable[[float], str]
    is_stacked: bool
    """Bars that add up; otherwise lines."""


Part = Paragraph | Verbatim | Figures | Shares | Facts | Table | Notice | Chart


@dataclass(frozen=True, slots=True)
class Section:
    id: str
    title: str
    parts: Sequence[Part]
    note: str = ""
    choices: Sequence[Choice] = ()


@dataclass(frozen=True, slots=True)
class ReportPage:
    title: str
    badge: Badge | None
    subtitle: Text
    sections: Sequence[Section]


def spans(text: Text) -> list[Span]:
    return text if isinstance(text, list) else [text]


def plain(span: Span) -> str:
    text = f"{span:,}" if isinstance(span, int) else span if isinstance(span, str) else span.text
    return visible(text)


def right_aligned(table: Table) -> list[bool]:
    columns = zip(*table.rows, strict=True)
    return [any(isinstance(cell, int | Quantity) for cell in column) for column in columns]
