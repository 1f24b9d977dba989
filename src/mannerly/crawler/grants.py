"""Ask for the tokens that a worker's sources wait for, without holding up its other work."""

from collections.abc import Callable

from mannerly.gate.oauth import Grant
from mannerly.gate.plan import Plan
from mannerly.gate.tokens import Tokens


class Grants:
    def __init__(self, place: str, max_wait: float, wake: Callable[[], None]) -> None:
        """`wake` is called from another thread."""
        self._place, self._max_wait, self._wake = place, max_wait, wake
        self._under_way: dict[int, Grant] = {}

    def step(self, plan: Plan, tokens: Tokens) -> None:
        for source_id in list(tokens.wanted):
            source, grant = plan.sources.get(source_id), self._under_way.get(source_id)
            if grant and grant.answered.done():
                self._under_way.pop(source_id).close()
                tokens.keep(source_id, grant.oauth, grant.outcome())
            elif not grant and source and source.source.oauth:
                grant = Grant(plan.job, source, source.source.oauth, self._place, self._max_wait)
                grant.answered.add_done_callback(lambda _: self._wake())
                self._under_way[source_id] = grant

    def close(self) -> None:
        for grant in self._under_way.values():
            grant.close()
