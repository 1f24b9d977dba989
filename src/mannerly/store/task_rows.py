"""How a task is read from its row, and the conditions that several queries put on tasks."""

from mannerly.model import RequestSpec
from mannerly.rules.reasons import Code, Reason
from mannerly.rules.tasks import POLICY_ROLES, Role, Task, Trail
from mannerly.store.database import Row, storable

AT_ONCE, NEXT, FIRST = 0.0, -1.0, -2.0
"""A task's `due_at` if it is a new link, a redirect's target, a policy file. A retry has a real time."""

TASK_COLUMNS = (
    "task.id, task.source_id, lane_id, task.url, role, depth, page, trail, attempts, throttles, capture_id, "
    "gives_rows, task.due_at, spec, task.items"
)
OF_JOB = "lane_id IN (SELECT id FROM lane WHERE job_id = $1)"
OF_SOURCE = "lane_id IN (SELECT id FROM lane WHERE source_id = $1)"
IS_POLICY = "role IN ({})".format(", ".join(sorted(f"'{role}'" for role in POLICY_ROLES)))
IS_POST = """task.spec LIKE '{"method": "POST"%'"""
HAS_CONTEXT = """coalesce(task.spec, '') LIKE '%"context": "%'"""
HAS_GUESSED_URL = """trail LIKE '%"code_page":%'"""
IS_WANTED = f"coalesce(reason_code, '') NOT IN ('{Code.SET_ASIDE}', '{Code.SUPERSEDED}')"
IS_RULED_OUT = "(NOT task.gives_rows AND (state = 'denied' OR coalesce(note_code, '') = 'opt-out'))"
IS_CHAINED = "(trail IS NOT NULL OR items IS NOT NULL)"
"""The condition of the index task_chained."""
IS_PART = """coalesce(task.trail, '') LIKE '%"indexes":%'"""
"""A sitemap that an index lists."""

_ROLES = {str(role): role for role in Role}


class Where:
    """A condition on tasks, with the arguments for its `$1`, `$2` and so on."""

    def __init__(self, sql: str, *args: object) -> None:
        self.sql, self.args = sql, args


def task_from(row: Row) -> Task:
    """From a row that begins with TASK_COLUMNS."""
    identifier, source, lane, url, role, depth, page, trail = row[:8]
    attempts, throttles, capture, gives_rows, due_at, spec, items = row[8:15]
    return Task(
        *(identifier, source, lane, url, _ROLES[role], depth, page, Trail.from_json(trail)),
        *(attempts, throttles, capture, bool(gives_rows), due_at, RequestSpec.from_json(spec)),
        items.partition(" ")[2] if items else "",
    )


def reason_columns(reason: Reason | None) -> tuple[str | None, str | None]:
    """Its code and its sentence."""
    return (reason.code and str(reason.code), storable(reason.text)) if reason else (None, None)


def reason_from(code: str | None, text: str | None) -> Reason | None:
    return None if text is None else Reason(code, text)
