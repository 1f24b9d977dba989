"""Jobs' metrics in Prometheus's text format, version 0.0.4."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mannerly.model import BudgetState
from mannerly.report.snapshot import RATE_WINDOW, JobSnapshot
from mannerly.status.job import Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MOST_BUDGETS = 100
"""A series for each of 10,000 hosts would swamp Prometheus."""
QUANTILES = (0.5, 0.95, 0.99)

_HELP = {
    "tasks": "URLs in each state.",
    "complete": "1 if no run is under way and the rows are all there, else 0.",
    "rows": "Rows, once they have been counted.",
    "problems": "Reasons why the rows are not all there.",
    "pages": "Pages that give rows.",
    "requests_total": "Requests admitted, those for policy files too.",
    "throttled_total": "Responses that asked us to slow down.",
    "answer_seconds": "The response time, over the last minute of a running job.",
    "time_left_seconds": "The least time that what is queued will take.",
    "reviews": "Things that need a person.",
    "workers": "Workers that are running.",
    "requests_in_flight": "Requests that await their response.",
    "budgets": "Budgets in each state.",
    "budget_queued": "URLs that wait for a budget.",
    "budget_wait_seconds": "The time until a budget next opens; infinite if it is paused.",
    "budget_requests_per_second": "The pace that a budget allows.",
    "budget_requests_total": "Requests admitted by a budget.",
    "budget_throttled_total": "Responses that asked a budget to slow down.",
    "exit_up": "0 for a proxy whose last use failed, else 1.",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Sample(NamedTuple):
    name: str
    value: float
    label: tuple[str, str] | None = None


def exposition(snapshots: Iterable[JobSnapshot]) -> str:
    families: dict[str, list[str]] = {name: [] for name in _HELP}
    for snapshot in snapshots:
        for sample in _samples(snapshot):
            families[sample.name].append(_line(snapshot.status.job, sample))
    return "".join(
        f"# HELP mannerly_{name} {_HELP[name]}\n"
        f"# TYPE mannerly_{name} {'counter' if name.endswith('_total') else 'gauge'}\n{''.join(lines)}"
        for name, lines in families.items()
        if lines
    )


def _samples(snapshot: JobSnapshot) -> Iterator[Sample]:
    status = snapshot.status
    yield from (Sample("tasks", count, ("state", state)) for state, count in status.tasks.items())
    judged = snapshot.findings.judgement
    yield Sample("complete", int(judged.complete))
    yield Sample("problems", len(judged.problems))
    if judged.rows is not None:
        yield Sample("rows", judged.rows)
    yield Sample("pages", status.counts["pages"])
    yield Sample("requests_total", status.counts["requests"])
    yield Sample("throttled_total", status.counts["throttled"])
    yield Sample("reviews", len(status.review) + len(judged.problems))
    yield Sample("workers", len(status.workers))
    yield Sample("requests_in_flight", sum(worker.in_flight for worker in status.workers))
    yield from (Sample("exit_up", int(not one["fault"]), ("exit", one["name"])) for one in status.exits)
    yield from _of_budgets(status)
    if snapshot.is_running:
        lately = snapshot.recent.total(snapshot.ended_at - RATE_WINDOW)
        for share in QUANTILES:
            if (elapsed_ms := lately.quantile_ms(share)) is not None:
                yield Sample("answer_seconds", elapsed_ms / 1000, ("percentile", f"{100 * share:g}"))
        if left := snapshot.time_left:
            yield Sample("time_left_seconds", round(left, 3))


def _of_budgets(status: Status) -> Iterator[Sample]:
    states = Counter(one.state for one in status.budgets)
    yield from (Sample("budgets", states[state], ("state", state)) for state in BudgetState)
    for one in heapq.nlargest(MOST_BUDGETS, status.budgets, key=lambda one: (one.requests, one.name)):
        wait = math.inf if one.state is BudgetState.PAUSED else (one.until or status.now) - status.now
        label = ("budget", one.name)
        yield Sample("budget_queued", one.queued, label)
        yield Sample("budget_wait_seconds", round(wait, 3), label)
        yield Sample("budget_requests_per_second", one.pace, label)
        yield Sample("budget_requests_total", one.requests, label)
        yield Sample("budget_throttled_total", one.throttled, label)


def _line(job: str, sample: Sample) -> str:
    labels = filter(None, [("job_name", job), sample.label])  # Prometheus keeps `job` for itself
    spelt = ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels)
    return f"mannerly_{sample.name}{{{spelt}}} {'+Inf' if math.isinf(sample.value) else sample.value}\n"
