"""What a job has collected: how full its fields are, and what its runs ended with."""

from mannerly.report import words
from mannerly.report.parts import Badge, Figure, Figures, Quantity, Section, Table, Text, Tone
from mannerly.report.snapshot import JobSnapshot
from mannerly.store.runs import Run
from mannerly.units import spoken_duration

MOST_FIELDS = 50


def fields(snapshot: JobSnapshot) -> Section:
    counts = snapshot.findings.judgement.counts
    sources = counts.sources if counts else {}
    rows: list[list[Text]] = [
        [
            f"{source}: {name}" if len(sources) > 1 else name,
            filled,
            Quantity(words.percent(filled, of.records)),
        ]
        for source, of in sources.items()
        for name, filled in of.fields.items()
    ]
    table = Table(["field", "rows with a value", "share"], rows[:MOST_FIELDS])
    return Section("fields", "Fields", [table, *words.the_rest(len(rows[MOST_FIELDS:]))] if rows else [])


def schedule(snapshot: JobSnapshot) -> Section:
    found = snapshot.findings
    if not found.next_due:
        return Section("schedule", "Revisits", [])
    wait = found.next_due - snapshot.status.now
    figures = [
        Figure("Next", f"in {spoken_duration(wait)}" if wait > 0 else "now", words.moment(found.next_due)),
        *(Figure(f"Within {span}", f"{count:,}", "URLs are due") for span, count in found.due.items()),
    ]
    return Section("schedule", "Revisits", [Figures(figures)])


def runs(snapshot: JobSnapshot) -> Section:
    rows: list[list[Text]] = [
        [
            words.moment(run.began_at),
            _result(run, is_running=snapshot.is_running),
            Quantity(f"{run.outcome.counts.rows:,}" if run.outcome else ""),
            Quantity(spoken_duration(run.ended_at - run.began_at) if run.ended_at else ""),
        ]
        for run in snapshot.findings.runs
    ]
    return Section("runs", "Runs", [Table(["began", "result", "rows", "took"], rows)] if rows else [])


def _result(run: Run, *, is_running: bool) -> Badge:
    if run.outcome is None:
        return (
            Badge("running", Tone.INFO) if is_running and not run.ended_at else Badge("stopped", Tone.QUIET)
        )
    if run.outcome.accepted:
        return Badge("accepted", Tone.INFO)
    return words.completeness(run.outcome.complete)
