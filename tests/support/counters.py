"""Every store that a test leaves behind must have counters that equal a recount of its tasks."""

from mannerly.errors import MannerlyError
from mannerly.model import TaskState
from mannerly.store import open_store
from mannerly.store.task_rows import IS_POLICY


def check_counters(place):
    counted = ", ".join(f"count(task.id) FILTER (WHERE state = '{state}')" for state in TaskState)
    try:
        with open_store(place) as db:
            rows = db.rows(
                f"""SELECT {", ".join(TaskState)}, pages, {counted}, count(task.id) FILTER (WHERE gives_rows)
                    FROM lane LEFT JOIN task ON lane_id = lane.id AND NOT {IS_POLICY} GROUP BY lane.id"""
            )
    except MannerlyError:  # the test has damaged it, or made none
        return
    for row in rows:
        assert row[: len(row) // 2] == row[len(row) // 2 :], "a lane's counters differ from its tasks"
