"""The rate at which a site's token bucket refills, worked out from two runs that each emptied it.

A run that starts with a full bucket and ends in a refusal has spent the bucket's size and all that was
refilled meanwhile. The size is the same each time, so it drops out of the difference.
"""

from collections.abc import Iterable
from typing import NamedTuple


class Stretch(NamedTuple):
    """Requests that were served, one after another."""

    served: int = 0
    seconds: float = 0.0

    def since(self, earlier: "Stretch") -> "Stretch":
        return Stretch(self.served - earlier.served, self.seconds - earlier.seconds)


class Refill(NamedTuple):
    """Requests a second."""

    least: float
    likely: float
    most: float


def rate_of(refilled: Stretch) -> Refill:
    """Tokens are counted whole, so the count may be one off."""
    return Refill(*((refilled.served + error) / refilled.seconds for error in (-1, 0, 1)))


def refill(first: Stretch, endings: Iterable[Stretch]) -> Refill | None:
    """`first` ended in the first refusal, and each of `endings` in the latest.

    Nobody can see when the bucket was last full. But an ending that starts too early counts tokens that
    overflowed, and one that starts too late lacks some that were spent, so the highest result is true.
    """
    more = [ending.since(first) for ending in endings if ending.seconds > 2 * first.seconds]
    return max((rate_of(one) for one in more if one.served > 1), default=None)
