"""One file changes tasks' states. `support.counters` checks the counters of every other test's store."""

import re
from pathlib import Path

import mannerly
from mannerly.model import TaskState
from mannerly.store.tasks import TRANSITIONS, Event

SOURCE = Path(mannerly.__file__).parent


def test_no_other_file_sets_a_state_or_deletes_a_task():
    changes = re.compile(r"UPDATE task SET\s(?:(?!WHERE|\")[\s\S])*\bstate =|DELETE FROM task\b")
    found = [path for path in SOURCE.rglob("*.py") if changes.search(path.read_text("utf-8"))]
    assert found == [SOURCE / "store" / "tasks.py"]


def test_every_event_is_in_the_table_and_none_undoes_a_takedown():
    assert set(TRANSITIONS) == set(Event)
    assert not [event for event, (before, _) in TRANSITIONS.items() if TaskState.REMOVED in before]


def test_only_its_own_worker_or_that_workers_end_moves_a_running_task():
    events = {event for event, (before, _) in TRANSITIONS.items() if TaskState.RUNNING in before}
    assert events == {Event.SETTLE, Event.HAND_BACK}
