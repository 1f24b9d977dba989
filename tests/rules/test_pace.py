"""The learnt pace, in the benchmark's seeded simulation."""

import runpy
from itertools import count, pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from mannerly.rules.budget import Budget, Effect, Outcome, admitted, opening, pace, settled
from mannerly.rules.limits import Limits
from mannerly.rules.refill import Stretch, refill
from mannerly.units import DAY, Rate

sim = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "pace_simulation.py")))
TWENTY = Limits(Rate(20, 1))


def refusing_only(number):
    requests = count(1)
    return lambda at: next(requests) != number


def changing(first, then, after):
    requests = count()
    return lambda at: (first if next(requests) < after else then)(at)


def per_second(times):
    return (len(times) - 1) / (times[-1] - times[0])


@pytest.mark.parametrize("rate", [2, 12])
@pytest.mark.parametrize("name", sim.LIMITERS)
def test_a_hidden_limit_is_nearly_reached_with_few_refusals(name, rate):
    reached, refused = sim.worst(name, rate, seeds=1)
    assert reached >= 0.85
    assert refused <= 0.02


@pytest.mark.parametrize("refusal", sim.REFUSALS.values())
def test_a_short_crawl_nearly_reaches_the_limit_and_the_next_starts_there(refusal):
    (first, refused), (then, _) = sim.short_runs(20, 5, refusal, seeds=3)
    assert (first >= 0.85, then >= 0.93, refused <= 0.02) == (True, True, True)


@pytest.mark.parametrize("refusal", sim.REFUSALS.values())
def test_a_site_with_no_burst_that_reads_some_requests_late_is_nearly_reached(refusal):
    run = sim.crawl(sim.limit_req(50, 0), 6000, seed=0, answer_time=0.002, refusal=refusal)
    assert run.per_second >= 0.85 * 50
    assert run.share_refused <= 0.002


def test_the_refill_rate_comes_from_the_ending_that_began_with_a_full_bucket():
    """A bucket of 6 that refills at 20 a second: idle for 2 s, and then drained at 26 a second."""
    endings = [Stretch(36, 3.0), Stretch(26, 1.0), Stretch(13, 0.5)]
    assert refill(Stretch(6, 0.0), endings) == (19, 20, 21)
    assert refill(Stretch(12, 0.3), endings).likely == pytest.approx(20)
    assert refill(Stretch(40, 0.0), endings) is None


def test_a_ramp_under_way_survives_the_store():
    budget = sim.crawl(sim.limit_req(20, 5), 25, seed=0).budget
    assert budget.learnt.steps
    assert Budget.from_json(budget.to_json()) == budget


def test_a_fast_limit_is_found_from_a_single_served_request():
    run = sim.crawl(sim.limit_req(50, 0), 3000, seed=0, limits=Limits(Rate(1000, 1), per_host=8))
    assert per_second(run.served[1000:]) >= 0.85 * 50


@pytest.mark.parametrize("seed", range(5))
def test_a_small_shop_refuses_at_most_three_requests(seed):
    limits = Limits(Rate(100, 1))
    run = sim.crawl(sim.sliding_window(5), 28, seed, limits=limits, retry_after=1, answer_time=0.05)
    assert 1 <= len(run.refused) <= 3


def test_making_up_for_late_timers_never_beats_the_ceiling():
    run = sim.crawl(refusing_only(500), 4000, seed=0, limits=Limits(Rate(100, 1), per_host=8))
    assert min(b - a for a, b in pairwise(run.served)) >= 0.01


@pytest.mark.parametrize("retry_after", [None, 7200])
@pytest.mark.parametrize("number", [1, 50, 1000])
def test_a_stray_refusal_is_soon_forgotten(number, retry_after):
    run = sim.crawl(refusing_only(number), number + 3000, seed=0, limits=TWENTY, retry_after=retry_after)
    assert per_second(run.served[number:]) > 11
    assert pace(run.budget, TWENTY) == (20, "the rate of 20/s")


@pytest.mark.parametrize(("share", "least"), [(0.01, 13), (0.05, 5), (0.2, 0.1)])
def test_refusals_at_random_cost_little_more_than_their_waits(share, least):
    run = sim.crawl(sim.at_random(share, seed=0), 4000, seed=0, limits=TWENTY)
    assert per_second(run.served[2000:]) > least
    assert all(next(at for at in run.served if at > refused) >= refused + 1 for refused in run.refused[:30])


def test_a_limit_cannot_hide_behind_refusals_at_random():
    noisy = sim.at_random(0.01, seed=0)
    run = sim.crawl(changing(noisy, sim.fixed_window(12), 2500), 5000, seed=0, limits=TWENTY)
    assert per_second(run.served[-1500:]) >= 0.8 * 12
    assert sum(at > run.served[-1500] for at in run.refused) <= 0.02 * 1500


def test_noise_is_forgotten_when_it_ends():
    def noise_after(pages):
        site = changing(sim.at_random(0.02, seed=0), lambda at: True, 2000)
        return sim.crawl(site, pages, seed=0, limits=TWENTY).budget.learnt.noise

    assert noise_after(1900).share > 0
    assert noise_after(4000).share == 0


@pytest.mark.parametrize("burst", [0, 20])
@pytest.mark.parametrize("rate", [2, 12])
def test_a_limit_that_answers_503_is_learnt_too(rate, burst):
    run = sim.crawl(sim.limit_req(rate, burst), 800, seed=0, refusal=Effect.OVERLOADED)
    assert per_second(run.served[400:]) >= 0.85 * rate
    assert run.share_refused <= 0.02


def test_503s_far_apart_cost_nothing():
    requests = count(1)
    run = sim.crawl(lambda at: next(requests) % 60, 600, seed=0, limits=TWENTY, refusal=Effect.OVERLOADED)
    assert max(b - a for a, b in pairwise(run.served)) < 0.2


@pytest.mark.parametrize(("first", "then"), [(5, 20), (20, 5), (20, 17)])
def test_a_limit_that_changes_is_followed(first, then):
    run = sim.crawl(changing(sim.fixed_window(first), sim.fixed_window(then), 1000), 6000, seed=0)
    assert per_second(run.served[-2000:]) >= 0.85 * then
    assert run.share_refused < 0.01


@pytest.mark.parametrize("burst", [0, 5])
@pytest.mark.parametrize(("first", "then"), [(5, 20), (40, 5)])
def test_a_bucket_that_changes_is_followed(first, then, burst):
    run = sim.crawl(changing(sim.limit_req(first, burst), sim.limit_req(then, burst), 500), 3000, seed=0)
    assert per_second(run.served[-1000:]) >= 0.85 * then
    assert run.share_refused < 0.01


def test_a_window_that_is_spent_at_the_start_is_not_held_to_allow_no_burst():
    run = sim.crawl(changing(lambda at: False, sim.fixed_window(12), 1), 1500, seed=0)
    assert per_second(run.served[-500:]) >= 0.8 * 12
    assert run.share_refused < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_deep_bucket_that_seems_to_refuse_at_random_is_still_nearly_reached(seed):
    assert sim.crawl(sim.token_bucket(5, 50), 800, seed, answer_time=0.002).per_second >= 0.85 * 5


def test_a_long_window_is_not_taken_for_noise():
    run = sim.crawl(sim.fixed_window(60, 60), 3600, seed=0)
    assert run.per_second >= 0.85
    assert run.share_refused <= 0.02


def test_probes_grow_rare():
    run = sim.crawl(sim.sliding_window(5), 9000, seed=0)
    assert sum(at > run.served[-1] - 900 for at in run.refused) <= 3


def ask(budget, limits, now, effect):
    at = opening(budget, limits, now).at
    return settled(admitted(budget, limits, at), limits, Outcome(effect, at, 0.01, 0), at + 0.01, 0)


def test_an_idle_day_is_no_evidence():
    budget = sim.crawl(sim.fixed_window(12), 400, seed=0).budget
    at_once, next_day = (
        pace(ask(budget, TWENTY, budget.sent_at + idle, Effect.THROTTLED), TWENTY)[0] for idle in (0, DAY)
    )
    assert next_day == pytest.approx(at_once, rel=0.02)


def test_occasional_requests_do_not_raise_a_learnt_pace():
    learnt = budget = sim.crawl(sim.fixed_window(12), 400, seed=0).budget
    for _ in range(2000):
        budget = ask(budget, TWENTY, budget.sent_at + 10, Effect.SERVED)
    assert pace(budget, TWENTY) == pace(learnt, TWENTY)
