"""Problems, and the codes by which programs tell them apart."""

from dataclasses import dataclass
from enum import StrEnum

MOST_EXAMPLES = 5
GO_ON = "Run the same command again to go on."
FIX_THE_JOB = "Fix the job and run it again: the stored pages are not fetched twice."


class Cause(StrEnum):
    """A problem's `code`. Programs test them, so they never change."""

    START = "start"
    WAITING = "waiting"
    FAILED = "failed"
    REFUSED = "refused"
    ARCHIVE = "archive"
    CUT_LISTING = "cut-listing"
    MORE_ITEMS = "more-items"
    BROKEN_SITEMAP = "broken-sitemap"
    PARTIAL_ANSWER = "partial-answer"
    TWINS = "twins"
    SHELLS = "shells"
    NO_ROWS = "no-rows"
    FIELD = "field"
    MIN_ROWS = "min-rows"
    DROP = "drop"


@dataclass(frozen=True, slots=True)
class Problem:
    """One reason why a run is incomplete."""

    message: str
    examples: tuple[str, ...]
    """URLs or hosts, each with its cause."""
    advice: str
    code: str = ""
    """Its kind, such as "cut-listing" or "drop"."""

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.examples, self.advice])
