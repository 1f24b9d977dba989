"""Times, rates and states, as every page spells them."""

import math

from mannerly.model import BudgetState, Purpose, TaskState
from mannerly.report.parts import Badge, Code, Paragraph, Span, Tone, Url
from mannerly.units import DAY, HOUR, MINUTE, iso_time, spoken_duration

TONES: dict[str, Tone] = {
    TaskState.DONE: Tone.GOOD,
    TaskState.GONE: Tone.QUIET,
    TaskState.SKIPPED: Tone.QUIET,
    TaskState.REMOVED: Tone.QUIET,
    TaskState.DENIED: Tone.WAIT,
    TaskState.REFUSED: Tone.BAD,
    TaskState.FAILED: Tone.ERROR,
    TaskState.RUNNING: Tone.INFO,
    TaskState.QUEUED: Tone.FAINT,
    BudgetState.READY: Tone.GOOD,
    BudgetState.BACKING_OFF: Tone.WAIT,
    BudgetState.OUT_OF_QUOTA: Tone.INFO,
    BudgetState.PAUSED: Tone.BAD,
}
PURPOSES = {
    Purpose.TRAIN: "training machine-learning models",
    Purpose.EVAL: "evaluating machine-learning models",
    Purpose.RAG: "passages for a language model to look up",
    Purpose.SEARCH: "a search index",
}


def badge(state: str) -> Badge:
    return Badge(state, TONES.get(state, Tone.QUIET))


def completeness(is_complete: bool) -> Badge:
    return Badge("complete", Tone.GOOD) if is_complete else Badge("incomplete", Tone.WAIT)


def address(text: str) -> Span:
    """Text that may be a URL."""
    return Url(text) if text.startswith(("http://", "https://")) else text


def outcome(status: int | None, result: str) -> str:
    return f"{status or 'no response'}, {result}"


def moment(at: float) -> str:
    return f"{instant(at)[:19]} UTC"


def instant(at: float) -> str:
    """To the millisecond, for comparing with a server's log."""
    return iso_time(at).replace("T", " ").removesuffix("Z")


def rate(per_second: float) -> str:
    """In the shortest unit that holds at least one request."""
    if math.isinf(per_second):
        return "unlimited"
    units = ((1.0, "s"), (MINUTE, "min"), (HOUR, "h"))
    length, unit = next((one for one in units if per_second * one[0] >= 0.95), (DAY, "day"))
    count = per_second * length
    return f"{count:,.0f}/{unit}" if count >= 10 else f"{count:.2g}/{unit}" if count else "0/s"


def seconds(count: float) -> str:
    """To the millisecond, where that may matter."""
    return f"{round(count, 3):g} s" if count < 10 * MINUTE else spoken_duration(count)


def milliseconds(count: float) -> str:
    return f"{count:g} ms" if count < 1000 else f"{round(count / 1000, 1):g} s"


def percent(part: int, whole: int) -> str:
    """Never 0% of something that is there, nor 100% while something is missing."""
    share = 100 * part / whole if whole else 0.0
    if 0 < share < 0.1:
        return "under 0.1%"
    return f"{share:.2g}%" if share < 10 else f"{math.floor(share)}%"


def the_rest(count: int, command: str = "") -> list[Paragraph]:
    """What to put under a list that leaves `count` out, if any."""
    where: list[Span] = [" ", Code(command), " has them all."] if command else []
    return [Paragraph([f"And {count:,} more.", *where], is_aside=True)] if count else []
