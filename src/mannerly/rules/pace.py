"""The learnt pace: a search for a limit that a site enforces but does not announce.

A refusal says two things. The pace that drew it is too fast, and what the site served since the refusal
before, the wait included, is a pace that it can bear. The search restarts from the second and climbs toward
the first in trials: in growing steps at first, then by halving what lies between. Once the two are close it
holds, and only after a long calm does it look higher.

A site that refuses at once has shown only its allowance for bursts, and its limit may be far higher. If its
waits are short, the first climb is a ramp, with no trials. How long that lasts gives the `refill` rate.

Trials are counted in requests that the pace held back, so time spent idle proves nothing.

When proven paces keep being refused, a control trial runs well below what the site has just served. No limit
would refuse that, so a refusal there shows `noise`.
"""

import math
from typing import NamedTuple

from mannerly.rules.noise import Noise, calmer, excused, is_settled, measured
from mannerly.rules.refill import Stretch, rate_of, refill

FIRST_STEP, PROBE_STEP, LONGEST_STEP = 1.12, 1.03, 2.0
"""Factors to climb by, after the first refusal and after a hold. Each trial that passes squares the step."""
LONGEST_STEP_IN_NOISE = 1.25
CLOSE = 1.09
"""A pace within this factor of a refused one is held."""
STRAY_CUT, LEAST_CUT, DEEPEST_CUT = 0.99, 0.94, 0.25
REPEAT_CUT = 0.8
"""For a refusal straight after a wait, which says more about the wait than about the pace."""

RAMP_SECONDS, RAMP_DOUBLING = 0.2, 0.7
"""A ramp takes a step this often, and doubles the pace in this time."""
LONGEST_RAMP_REST = 2.0
STEPS_REMEMBERED = 8
OVER_REFILL = 1.02
"""A pace that is a little too fast is corrected by one refusal. One that is too slow would be held."""
FINE_STEP, FINE_SECONDS = 1.025, 0.8
"""For a site that allows no burst. It refuses the first gap that is short, so small steps cost little."""

TRIAL_REQUESTS, TRIAL_SECONDS = 2.0, 0.3
"""The least trial before a step of 2. A small excess is slow to show, so smaller steps take longer ones."""
LONGEST_TRIAL = 20.0
"""Seconds, while the site has refused only once."""
HOLD_REQUESTS, HOLD_SECONDS = 150, 60.0
MOST_PATIENCE = 8
CALM_REQUESTS, CALM_SECONDS = 20, 2.0
"""What must lie between two refusals for the second to count as a stray."""
DOUBTS_FOR_CONTROL, CALM_PER_DOUBT = 3, 1000
"""Doubts are forgotten once this many requests for each have been served at proven paces."""
CONTROL_CUT = 0.75
CONTROL_RUNS, LONGEST_CONTROL = 3, 400
"""A control trial lasts this many of the usual runs between refusals, up to this many requests."""
LONGEST_EXCUSED_WAIT = 5.0
PRESUMED_SAFE = 0.2
"""A pace this slow counts as proven, or heavy noise would wear the pace down before it proved any."""

LONGEST_WINDOW = 60.0
"""A longer wait is taken for a penalty, and only this much of it counts as evidence."""
IDLE = 2.0
"""Seconds without a request, when one was allowed, that make an idle spell."""
TIMER_SLACK = 0.005
SLOWEST, FASTEST = 1 / 600, 1000.0


class Pace(NamedTuple):
    """Rates are in requests a second, and 0 where unknown."""

    run_from: float = 0.0
    """The last refusal or else the first request, moved later by every idle spell since."""
    run_served: int = 0
    trial_served: int = 0
    safe_served: int = 0
    """At proven paces, while `doubts` were counted."""
    last_sent: float = 0.0
    trial_from: float = 0.0
    rate: float = 0.0
    """The pace being tried or held."""
    passed: float = 0.0
    """The pace of the trial before, which may have passed only on the site's allowance for bursts."""
    proven: float = 0.0
    """The best pace that the site has served beyond any such allowance."""
    refused: float = 0.0
    """The last pace that drew a refusal, until a probe looks past it."""
    step: float = FIRST_STEP
    patience: int = 1
    """How many times longer than usual a hold is. Refused probes and costly waits raise it."""
    doubts: int = 0
    """Refusals of a proven pace."""
    depth: int = 0
    """The allowance for bursts: what the site served before it first refused."""
    window: float = 0.0
    """The seconds that `depth` took, with the wait. 0 once the site has refused again."""
    depth_seconds: float = 0.0
    """What `depth` took without the wait."""
    steps: tuple[Stretch, ...] = ()
    """How far the run had got at each of the last changes of pace, where the site may have a token bucket."""
    ramp_from: float = 0.0
    """The pace at which the ramp began, while it lasts."""
    is_bucket: bool = False
    """The ramp has shown a token bucket."""
    is_control: bool = False
    noise: Noise = Noise()

    @property
    def allows_no_burst(self) -> bool:
        return self.depth <= 1 and (self.is_bucket or bool(self.ramp_from))


def after_idling(pace: Pace, seconds: float) -> Pace:
    """Leave an idle spell out of the evidence."""
    return pace._replace(run_from=pace.run_from + seconds)


def after_serving(pace: Pace, sent_at: float, now: float, ceiling: float) -> Pace:
    """Count a served request, and climb if it ends a trial."""
    noise = calmer(pace.noise)
    if not pace.rate:
        run_from = min(pace.run_from, sent_at) if pace.run_served else sent_at
        return Pace(run_from, pace.run_served + 1, noise=noise)
    held_back = sent_at - pace.last_sent <= 2 / pace.rate + TIMER_SLACK
    on_trial = held_back and not sent_at < pace.trial_from <= now
    counts = pace.run_served + 1, pace.trial_served + on_trial, pace.safe_served + _is_safe(pace)
    pace = Pace._make((pace.run_from, *counts, sent_at, *pace[5:-1], noise))
    if pace.run_served == 1:
        pace = _noting_step(pace)
    has_passed = pace.trial_served >= _trial_length(pace) and is_settled(noise, pace.trial_served)
    return _climbed(pace, now, ceiling) if has_passed else pace


def after_straggler(pace: Pace) -> Pace:
    """Count a request that was served before the first refusal, but whose response came after it."""
    if not pace.window or pace.run_served:
        return pace
    depth = pace.depth + 1
    rate = max(pace.rate, min(depth / pace.window, LEAST_CUT * (pace.refused or FASTEST)))
    return pace._replace(rate=rate, depth=depth, ramp_from=pace.ramp_from and rate)


def after_noise(pace: Pace, wait: float, *, doubtful: bool = False) -> Pace | None:
    """Count a refusal that noise explains, or give None. A `doubtful` one may be a mere fault."""
    if wait > LONGEST_EXCUSED_WAIT:
        return None
    noise = excused(pace.noise, doubtful=doubtful and not pace.rate)
    return None if noise is None else pace._replace(noise=noise)


def after_refusal(pace: Pace, sent_at: float, now: float, wait: float, ceiling: float) -> Pace:
    """Slow down to what the site has shown that it serves."""
    if pace.rate and not pace.run_served:
        return _refused_at_once(pace, ceiling)
    run_from = max(sent_at, now + wait - LONGEST_WINDOW)
    doubts, safe_served, noise = pace.doubts + _is_safe(pace), pace.safe_served, pace.noise
    seconds = max(0.0, sent_at - pace.run_from) if pace.run_served else 0.0
    rest = min(max(wait, 1.0), LONGEST_WINDOW)
    may_be_noise = not noise.share and wait <= LONGEST_EXCUSED_WAIT
    if not pace.rate:
        after = _first_refused(pace.run_served, seconds + rest, ceiling)
        if seconds <= rest / 2 and rest <= LONGEST_RAMP_REST and not noise.share:
            after = after._replace(ramp_from=after.rate, depth_seconds=seconds)
    elif may_be_noise and pace.is_control:
        after, noise = Pace(rate=pace.rate / CONTROL_CUT), measured(doubts, safe_served)
        doubts = safe_served = 0
    elif may_be_noise and doubts >= DOUBTS_FOR_CONTROL:
        after = _control(pace, seconds)
    elif doubts >= DOUBTS_FOR_CONTROL and (noise.share or pace.rate > PRESUMED_SAFE):
        # Slowing down has not helped, so the search starts again.
        after, doubts, safe_served = _first_refused(pace.run_served, seconds + rest, ceiling), 0, 0
    elif may_be_noise and _is_stray(pace):
        after = _strayed(pace)
    else:
        after = _refused_again(pace, sent_at, seconds, rest, ceiling)
        if pace.allows_no_burst:
            after = _refused_a_gap(pace, after, ceiling)
        elif pace.ramp_from or pace.is_bucket:
            after = _emptied_bucket(pace, after, seconds, rest)
    rate = max(SLOWEST, after.rate)
    return after._replace(
        rate=rate, run_from=run_from, doubts=doubts, safe_served=safe_served, steps=(), noise=noise
    )


def _refused_at_once(pace: Pace, ceiling: float) -> Pace:
    """Noise seldom strikes twice in a row. This is a limit, and a doubted pace was not proven after all."""
    rate = max(SLOWEST, REPEAT_CUT * min(pace.rate, ceiling))
    proven = 0.0 if pace.doubts else pace.proven
    return pace._replace(rate=rate, proven=proven, doubts=0, safe_served=0, ramp_from=0.0, is_control=False)


def _is_safe(pace: Pace) -> bool:
    return pace.is_control or 0 < pace.rate <= max(pace.proven, PRESUMED_SAFE)


def _control(pace: Pace, seconds: float) -> Pace:
    borne = min(pace.rate, pace.run_served / seconds) if seconds else pace.rate
    control = Pace(rate=CONTROL_CUT * borne, refused=pace.rate, step=LONGEST_STEP, is_control=True)
    if _is_stray(pace):
        return control._replace(depth=pace.depth, depth_seconds=pace.depth_seconds, is_bucket=pace.is_bucket)
    # The proofs may have rested on a larger allowance for bursts than was known.
    return control._replace(depth=max(pace.depth, pace.run_served))


def _is_stray(pace: Pace) -> bool:
    """A lone refusal of a proven pace. A full cut for each would halt a site that refuses at random."""
    return _is_safe(pace) and pace.run_served >= max(CALM_REQUESTS, CALM_SECONDS * pace.rate)


def _strayed(pace: Pace) -> Pace:
    if not pace.doubts:
        return pace._replace(rate=STRAY_CUT * pace.rate, run_served=0)
    rate = LEAST_CUT * pace.rate  # the proof may have been a little high
    return pace._replace(rate=rate, proven=rate, refused=pace.rate, run_served=0, trial_served=0)


def _first_refused(served: int, window: float, ceiling: float) -> Pace:
    refused = min(ceiling, FASTEST)
    return Pace(
        # One refusal may be a stray, so it alone never takes the pace far below one a second.
        rate=min(max(served / window, min(1.0, refused / 2)), LEAST_CUT * refused),
        refused=refused,
        step=max(FIRST_STEP, 1 + 1 / max(served, 1)),
        depth=served,
        window=window,
    )


def _refused_again(pace: Pace, sent_at: float, seconds: float, rest: float, ceiling: float) -> Pace:
    refused = min(pace.passed if pace.passed and sent_at < pace.trial_from else pace.rate, ceiling)
    borne = pace.run_served / seconds if seconds else 0.0
    proven = max(borne, _shown(pace), pace.proven if pace.proven < refused else 0.0)
    with_rest = pace.trial_served / (pace.trial_served / refused + rest)
    rate = max(proven, with_rest, DEEPEST_CUT * refused)
    if rate < pace.passed < refused:
        rate = math.sqrt(rate * pace.passed)  # a short trial is half believed
    probing = not pace.refused
    patience = 2 * pace.patience if probing else 1 if refused <= pace.proven else pace.patience
    return Pace(
        rate=min(rate, refused / PROBE_STEP if probing else LEAST_CUT * refused),
        proven=proven,
        refused=refused,
        step=FIRST_STEP if probing else LONGEST_STEP,
        patience=min(max(patience, int(rest / 4)), MOST_PATIENCE),
        depth=min(pace.depth, max(pace.depth // 2, 2 * pace.run_served)),
    )


def _refused_a_gap(pace: Pace, after: Pace, ceiling: float) -> Pace:
    """At a site that allows no burst, go back to the last gap that passed. With none, cut ever deeper."""
    has_passed = 0 < pace.passed < after.refused
    cut = FINE_STEP if has_passed or pace.ramp_from else pace.step
    return after._replace(
        rate=(pace.passed if has_passed else after.refused / cut) / math.sqrt(cut),
        # One short gap in the ramp may be a mishap, so the fine steps may pass that pace.
        refused=min(LONGEST_STEP * after.refused, ceiling) if pace.ramp_from else after.refused,
        step=FINE_STEP if has_passed else min(cut**2, LONGEST_STEP),
        is_bucket=True,
    )


def _emptied_bucket(pace: Pace, after: Pace, seconds: float, rest: float) -> Pace:
    """Narrow what `_refused_again` has found, if the site acts as a token bucket does."""
    first, run = Stretch(pace.depth, pace.depth_seconds), Stretch(pace.run_served, seconds)
    found = refill(first, map(run.since, pace.steps))
    if not found or found.least <= (pace.ramp_from or REPEAT_CUT * pace.rate):
        # After a wait, a window serves its whole allowance or nothing. A slow bucket serves a part.
        never_fills = pace.rate * rest < first.served if pace.is_bucket else 2 * run.served < first.served
        found = rate_of(run) if never_fills and seconds else None
    if found and not (pace.is_bucket and found.most < pace.proven):  # or the site is no bucket after all
        refused = min(found.most, after.refused)
        rate = min(OVER_REFILL * found.likely, STRAY_CUT * refused)
        after = after._replace(depth=first.served, depth_seconds=first.seconds, is_bucket=True)
        return after._replace(rate=rate, proven=min(found.least, rate), refused=refused)
    if pace.ramp_from and run.served > first.served:
        # A window's limit is its allowance, so the ramp began close to it.
        return _first_refused(pace.depth, pace.window, after.refused)
    return after


def _noting_step(pace: Pace) -> Pace:
    if not (pace.ramp_from or pace.is_bucket):
        return pace
    step = Stretch(pace.run_served - 1, pace.last_sent - pace.run_from)
    return pace._replace(steps=(*pace.steps, step)[-STEPS_REMEMBERED:])


def _shown(pace: Pace) -> float:
    """What this trial has proven, if the site's whole allowance for bursts went into it."""
    if pace.noise.share and pace.rate > 1:  # waits longer than the gap refill that allowance
        return 0.0
    return pace.rate * (1 - pace.depth / pace.trial_served) if pace.trial_served > pace.depth else 0.0


def _holding(pace: Pace) -> bool:
    return 0 < pace.refused <= (FINE_STEP**2 if pace.allows_no_burst else CLOSE) * pace.rate


def _next_step(pace: Pace) -> float:
    step = min(pace.step, LONGEST_STEP_IN_NOISE) if pace.noise.share else pace.step
    if pace.ramp_from:
        step = min(2 ** (_ramp_requests(pace) / pace.rate / RAMP_DOUBLING), LONGEST_STEP)
    return min(step, math.sqrt(pace.refused / pace.rate)) if pace.refused else step


def _ramp_requests(pace: Pace) -> int:
    return max(round(RAMP_SECONDS * pace.rate), 1)


def _trial_length(pace: Pace) -> float:
    if pace.is_control:
        usual_run = (pace.safe_served - pace.trial_served) / pace.doubts
        return min(CONTROL_RUNS * usual_run, LONGEST_CONTROL)
    if _holding(pace):
        return pace.patience * max(HOLD_REQUESTS, HOLD_SECONDS * pace.rate)
    if pace.ramp_from:
        return max(_ramp_requests(pace), 1 if pace.passed else 2)
    if pace.allows_no_burst:
        return max(TRIAL_REQUESTS, FINE_SECONDS * pace.rate)
    least = max(TRIAL_REQUESTS, TRIAL_SECONDS * pace.rate) / (_next_step(pace) - 1)
    longest = LONGEST_TRIAL if pace.window else LONGEST_WINDOW
    return max(least, min(pace.depth + 1, longest * pace.rate))


def _climbed(pace: Pace, now: float, ceiling: float) -> Pace:
    if _holding(pace):
        pace = pace._replace(refused=0.0, step=PROBE_STEP, ramp_from=0.0)
    if pace.is_control or pace.safe_served > CALM_PER_DOUBT * pace.doubts:
        pace = pace._replace(is_control=False, doubts=0, safe_served=0)
    rate = pace.rate * _next_step(pace)
    if rate >= min(ceiling, FASTEST):
        return Pace(noise=pace.noise)
    is_fine = pace.allows_no_burst and pace.refused
    return _noting_step(pace)._replace(
        rate=rate,
        passed=pace.rate,
        proven=max(pace.proven, _shown(pace)),
        step=FINE_STEP if is_fine else min(pace.step**2, LONGEST_STEP),
        trial_from=now,
        trial_served=0,
    )
