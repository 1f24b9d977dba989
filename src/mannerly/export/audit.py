"""The audit log's lines, as users get them."""

from mannerly.store.audit import Line
from mannerly.units import iso_time


def audit_row(line: Line) -> dict[str, object]:
    return {
        "at": iso_time(line.at),
        "method": line.method,
        "url": line.url,
        "user_agent": line.user_agent,
        "status": line.status,
        "elapsed_ms": line.elapsed_ms,
        "robots_sha256": line.robots_digest and line.robots_digest.hex(),
        "budget": line.budget,
        "egress": line.egress,
        "worker": line.worker,
        "outcome": line.outcome,
        "job": line.job,
        "permission": line.permission,
    }
