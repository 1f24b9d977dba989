from types import SimpleNamespace

import pytest

from mannerly.report import reuse


@pytest.mark.parametrize(("took", "kept"), [(0.25, 5), (20, 30)])
def test_a_reading_is_kept_twenty_times_as_long_as_it_took_up_to_a_limit(monkeypatch, took, kept):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(reuse, "time", clock)

    def read():
        clock.now += took
        return clock.now

    reading = reuse.Reused()
    assert reading.get(read) == took
    clock.now += kept - 0.1
    assert reading.get(read) == took
    clock.now += 0.2
    assert reading.get(read) > kept
