"""A worker's access tokens. They are in its memory alone, and each worker has its own."""

import math
import time
from dataclasses import dataclass, field

from mannerly.job.sending import OAuth
from mannerly.rules.reasons import Reason
from mannerly.rules.verdict import Result, Verdict

LONGEST_MARGIN = 30.0
"""A token is renewed a tenth of its life before its end, and at most so many seconds before."""


@dataclass(slots=True, eq=False)
class Token:
    value: str = field(repr=False)
    expires_at: float = math.inf
    """On the monotonic clock."""
    is_used: bool = False
    is_rejected: bool = False
    is_on_trial: bool = False
    """It replaces one that met a 401, and has not been accepted yet."""

    @classmethod
    def lasting(cls, value: str, seconds: float | None) -> "Token":
        if not seconds:
            return cls(value)
        return cls(value, time.monotonic() + seconds - min(seconds / 10, LONGEST_MARGIN))

    @property
    def is_usable(self) -> bool:
        """Even an expired one is tried once. At a slow pace, every token may expire before its turn."""
        return not self.is_rejected and (not self.is_used or time.monotonic() < self.expires_at)


class Tokens:
    def __init__(self) -> None:
        self.wanted: set[int] = set()
        """The ids of the sources that wait for one."""
        self._held: dict[int, tuple[OAuth, Token | Reason]] = {}
        self._retried: set[int] = set()

    def of(self, source_id: int, oauth: OAuth) -> Token | Reason | None:
        """A token to use, or why there will be none. None means that one is now wanted."""
        granted_to, held = self._held.get(source_id, (None, None))
        if granted_to == oauth and held and (isinstance(held, Reason) or held.is_usable):
            return held
        self.wanted.add(source_id)
        return None

    def take(self, source_id: int) -> Token | None:
        """For a request that has been admitted."""
        held = self._held[source_id][1]
        if isinstance(held, Reason):
            return None
        held.is_used = True
        return held

    def keep(self, source_id: int, oauth: OAuth, outcome: Token | Reason) -> None:
        _, before = self._held.get(source_id, (None, None))
        if isinstance(outcome, Token) and isinstance(before, Token):
            outcome.is_on_trial = before.is_rejected or before.is_on_trial
        self._held[source_id] = oauth, outcome
        self.wanted.discard(source_id)

    def judge(self, token: Token, task_id: int, status: int | None, verdict: Verdict) -> Verdict:
        """One 401 is taken for an expired token. If a new one does no better, it is a refusal."""
        if status and status < 400:
            token.is_on_trial = False
            self._retried.discard(task_id)
        is_unauthorized = status == 401 and verdict.result is Result.REFUSED
        if not is_unauthorized or token.is_on_trial or task_id in self._retried:
            return verdict
        token.is_rejected = True
        self._retried.add(task_id)
        return Verdict(Result.TOKEN_EXPIRED, "HTTP 401, so the token is renewed", verdict.wait)
