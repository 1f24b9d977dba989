"""Throttles as real services send them."""

import json

import pytest
from multidict import CIMultiDict

from mannerly.model import Response
from mannerly.rules import budget
from mannerly.rules.limits import Limits
from mannerly.rules.verdict import Result, for_caller, judge

NOW = 1_800_000_000
SECONDARY = {"message": "You have exceeded a secondary rate limit. Please wait a few minutes."}
QUOTA_LEFT = {"X-RateLimit-Remaining": "4100", "X-RateLimit-Reset": str(NOW + 900)}
SPENT = QUOTA_LEFT | {"X-RateLimit-Remaining": "0"}


def response(status, value, headers):
    return Response(status, CIMultiDict(headers), json.dumps(value).encode())


@pytest.mark.parametrize(
    ("status", "value", "headers", "result", "wait"),
    [
        (200, {"error": {"code": "maxlag", "info": "Waiting"}}, {"Retry-After": "5"}, Result.THROTTLED, 5),
        (
            200,
            {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit"}]},
            SPENT,
            Result.THROTTLED,
            900,
        ),
        (200, {"errors": [SECONDARY]}, QUOTA_LEFT, Result.THROTTLED, None),
        (200, {"items": [SECONDARY, SECONDARY]}, QUOTA_LEFT, Result.DONE, None),
        (200, [1], SPENT, Result.DONE, 900),
        (200, [1], {"RateLimit": '"h";r=0;t=1800', "Age": "20000"}, Result.DONE, None),
        (200, [1], {"RateLimit": '"h";r=0;t=1800', "Age": "800"}, Result.DONE, 1000),
        (404, {}, SPENT | {"Age": "900"}, Result.GONE, None),
    ],
)
def test_the_verdict(status, value, headers, result, wait):
    verdict = judge(response(status, value, headers), "https://api.test/", NOW)
    assert (verdict.result, verdict.wait) == (result, wait)


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("is_callers", [False, True])
def test_githubs_secondary_limit_gets_a_minute_and_then_more(status, is_callers):
    limited = response(status, SECONDARY, QUOTA_LEFT)
    verdict = judge(limited, "https://api.test/", NOW)
    verdict = for_caller(verdict, limited) if is_callers else verdict
    state, now, waits = budget.Budget(), NOW, []
    for _ in range(3):
        outcome = budget.Outcome(verdict.effect, now, 0.1, 1, least_backoff=verdict.least_backoff)
        state = budget.settled(state, Limits(), outcome, now, 0.0)
        waits.append(state.backoff_until - now)
        now = state.backoff_until
    assert waits == ([60] * 3 if is_callers and status == 403 else [60, 120, 240])
    assert state.paused is None
