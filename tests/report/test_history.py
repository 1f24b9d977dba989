"""The charts count each request once, however the log is read."""

from collections import Counter

import pytest

from mannerly.job import Job
from mannerly.report.history import History
from mannerly.report.timeline import MOST_COLUMNS, Column, grid
from mannerly.store import open_store, running, traffic
from mannerly.units import DAY


class Log:
    """A job whose requests are written straight into the log, dated ahead so that none seems abandoned."""

    def __init__(self, db):
        self.db, self.start = db, db.now() // 60 * 60 + 600
        self.stored = running.begin(db, Job(name="ours", source=[{"start": ["http://127.0.0.1/"]}]))[0]
        db.each(
            """INSERT INTO worker (id, job_id, job, name, user_agent, machine, pid, born, began_at, seen_at)
               VALUES ($1, $2, '', '', '', '', 0, 0, 0, 0)""",
            [(1, self.stored.id), (2, self.stored.id + 1)],
        )

    def add(self, *seconds, outcome="done", worker=1, debit=1, elapsed_ms=20):
        self.db.each(
            """INSERT INTO request (sent_at, outcome, worker_id, debit, elapsed_ms, status,
                                    task_id, origin_id, budget_id, url, limits)
               VALUES ($1, $2, $3, $4, $5, 200, 0, 0, 0, '', '')""",
            [(self.start + at, outcome, worker, debit, elapsed_ms) for at in seconds],
        )

    def read(self, reader, since=0, until=60, **options):
        return reader.read(self.db, self.stored, self.start + since, self.start + until, **options)


@pytest.fixture
def log(store_url, monkeypatch):
    monkeypatch.setattr("mannerly.report.history.SLICE", 7)
    monkeypatch.setattr(traffic, "UNCOMMITTED", 3)
    with open_store(store_url, create=True) as db:
        yield Log(db)


def test_each_request_of_the_job_is_in_the_column_of_its_time(log):
    log.add(0.01, 0.99, 1.01)
    log.add(1.2, debit=None)
    log.add(1.3, worker=2)
    log.add(2.5, outcome="throttled", elapsed_ms=1234)
    log.add(2.6, outcome="running")
    columns = log.read(History()).columns
    assert [column.kinds for column in columns[:4]] == [
        {"pages": 2},
        {"pages": 1, "other responses": 1},
        {"throttled": 1},
        {},
    ]
    assert [column.quantile_ms(0.5) for column in columns[:4]] == [20, 20, 1200, None]


def test_a_reader_that_follows_the_log_agrees_with_one_that_reads_it_afresh(log):
    follower = History()
    log.add(0.5, outcome="running")
    for step in range(10):
        log.add(*(10 * step + tenth + 0.5 for tenth in range(10)))
        if step == 4:
            log.db.run("UPDATE request SET outcome = 'refused' WHERE outcome = 'running'")
        followed = log.read(follower, until=10 * step + 10)
        assert followed == log.read(History(), until=10 * step + 10)
    assert (followed.width, followed.total().kinds) == (2, {"pages": 100, "refused": 1})
    assert log.read(follower, since=20, until=110).total().kinds == {"pages": 80}


def test_a_long_log_shows_its_newest_requests_first_and_fills_in_the_rest(log):
    log.add(*(second + 0.5 for second in range(30)))
    reader = History()
    first, *_, last = [log.read(reader, time_limit=-1) for _ in range(4)]
    assert (first.is_partial, first.columns[0].kinds, first.columns[29].kinds) == (True, {}, {"pages": 1})
    assert (last.is_partial, last.total().kinds) == (False, {"pages": 30})


@pytest.mark.parametrize("length", [0, 1, 72, 73, 3600, DAY, 400 * DAY])
def test_a_bounded_number_of_columns_covers_any_time(length):
    start = 1_800_000_000.5
    width, numbers = grid(start, start + length)
    assert numbers.start * width <= start <= start + length < numbers.stop * width
    assert len(numbers) <= MOST_COLUMNS + 1


def test_a_percentile_is_the_least_time_that_so_many_answers_kept_to():
    column = Column(response_ms=Counter({900: 5, 10: 50, 40: 45}))
    assert [column.quantile_ms(share) for share in (0.5, 0.51, 0.95, 0.99)] == [10, 40, 40, 900]
